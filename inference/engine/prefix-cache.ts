import { commonLength } from "../../runtime/common-length.ts";
import type { BlockStore } from "./runners/runner.ts";
import type { Sequence, TokenKey } from "./sequence.ts";
import { type Snapshot, Snapshots } from "./snapshots.ts";

/** A node of the tree of prefixes. Only a full block has children, and only a full one has several users. */
export interface Block {
  readonly id: number;
  /** The tokens whose keys and values it holds. */
  tokens: TokenKey[];
  parent: Block | undefined;
  readonly children: Set<Block>;
  users: number;
  /** Shortest first. */
  snapshots: Snapshot[];
  /** Only a root has one: the key of its tree. */
  tree?: string;
}

/** A block's first tokens, and in a model with recurrent states the snapshot that follows them. */
interface Part {
  block: Block;
  length: number;
  snapshot?: Snapshot;
}

/** The longest start of some tokens that can be resumed: whole blocks, then a part or the whole of one more. */
interface Match {
  whole: Block[];
  last?: Part;
  /** How many of the tokens the blocks have, whether or not they can be resumed there. */
  known: number;
}

function newBlock(id: number): Block {
  return { id, tokens: [], parent: undefined, children: new Set(), users: 0, snapshots: [] };
}

/** Sequences share nothing unless they have the same salt, and are both long or both short. */
const treeOf = ({ isLong, salt }: Sequence): string => `${isLong} ${salt}`;

/**
 * Decides which block of a store holds which tokens. A block outlives its sequences, until its room is wanted: the
 * least recently used goes first. A sequence that runs alone may pass the budget, which holds again once it ends.
 */
export class PrefixCache {
  readonly #store: BlockStore;
  readonly #snapshots: Snapshots | undefined;
  /** A root goes with its last child, so there are never more trees than blocks. */
  readonly #roots = new Map<string, Block>();
  /** The blocks with no user and when they lost the last, oldest first. A block always comes before its parent. */
  readonly #idle = new Map<Block, number>();
  readonly #spareIds: number[] = [];
  #size = 0;

  constructor(store: BlockStore) {
    this.#store = store;
    this.#snapshots = store.states && new Snapshots(store.states, store);
  }

  /** Gives a sequence blocks for all its tokens, with what is cached of them. Without room, it changes nothing. */
  admit(sequence: Sequence, isAlone: boolean): boolean {
    sequence.isLong = this.#isLong(sequence);
    const { whole, last, known } = this.#match(sequence);
    const isLastWhole = last?.length === this.#store.blockSize;
    if (isLastWhole) whole.push(last.block);
    const needed = this.#blocksFor(sequence.tokens.length) - whole.filter(({ users }) => users > 0).length;
    if (!isAlone && (needed > this.#room || this.#snapshots?.hasRoom === false)) return false;
    this.#snapshots?.begin(sequence, last?.snapshot, known);
    for (const block of whole) this.#hold(block);
    sequence.blocks = whole;
    sequence.computed = whole.length * this.#store.blockSize;
    if (last && !isLastWhole) this.#reusePart(sequence, last);
    return this.reserve(sequence, isAlone);
  }

  /** Whether a sequence has grown long since it was admitted, so that all its tokens must be computed again. */
  isOutgrown(sequence: Sequence): boolean {
    return sequence.isLong !== this.#isLong(sequence);
  }

  /** Adds the blocks that a sequence's newest tokens and its draft need. */
  reserve(sequence: Sequence, isAlone: boolean): boolean {
    const needed = this.#blocksFor(sequence.tokens.length + sequence.draft.length) - sequence.blocks.length;
    if (!isAlone && needed > Math.max(this.#room, 0)) return false;
    for (let count = 0; count < needed; count++) sequence.blocks.push(this.#allocate());
    return true;
  }

  /** The most tokens that a draft can add to a sequence, within the budget and without making it long. */
  roomForDraft({ blocks, tokens, isLong }: Sequence): number {
    const { blockSize, shortLength } = this.#store;
    const capacity = (blocks.length + Math.max(this.#room, 0)) * blockSize;
    return Math.min(capacity, (!isLong && shortLength) || capacity) - tokens.length;
  }

  /** Records that `count` more of a sequence's tokens are in its blocks, where others may now find them. */
  commit(sequence: Sequence, count: number): void {
    const { blockSize } = this.#store;
    const { blocks, keys } = sequence;
    for (const end = sequence.computed + count; sequence.computed < end; sequence.computed++) {
      const index = Math.floor(sequence.computed / blockSize);
      const block = blocks[index];
      block.parent ??= blocks[index - 1] ?? this.#rootOf(sequence);
      block.parent.children.add(block);
      if (block.tokens.push(keys[sequence.computed]) === blockSize)
        blocks[index] = this.#deduplicated(block, block.parent);
    }
    this.#snapshots?.advance(sequence);
  }

  release(sequence: Sequence): void {
    if (sequence.blocks.length) this.#snapshots?.end(sequence);
    for (const block of sequence.blocks.toReversed()) {
      if (--block.users > 0) continue;
      if (block.tokens.length) this.#idle.set(block, performance.now());
      else this.#drop(block);
    }
    sequence.blocks = [];
    sequence.draft = [];
    sequence.computed = 0;
    this.#evictWhile(() => this.#size > this.#store.blockCount);
  }

  /** Frees the blocks that nothing has used for that long. */
  expire(milliseconds: number): void {
    this.#evictWhile((since) => performance.now() - since >= milliseconds);
  }

  /** Whether a running sequence has yet to compute what it can lend of its first `length` tokens. If so, it will lend it. */
  promise(sequence: Sequence, length: number): boolean {
    const reusable = this.#store.copyBlock ? length : length - (length % this.#store.blockSize);
    if (reusable > sequence.computed) this.#snapshots?.plan(sequence, reusable);
    return reusable > sequence.computed;
  }

  /** How many blocks can be had without passing the budget. */
  get #room(): number {
    return this.#store.blockCount - this.#size + this.#idle.size;
  }

  #isLong({ tokens }: Sequence): boolean {
    return tokens.length > (this.#store.shortLength ?? Number.POSITIVE_INFINITY);
  }

  #rootOf(sequence: Sequence): Block {
    const tree = treeOf(sequence);
    const root = this.#roots.get(tree) ?? { ...newBlock(-1), tree };
    this.#roots.set(tree, root);
    return root;
  }

  #blocksFor(tokens: number): number {
    return Math.ceil(tokens / this.#store.blockSize);
  }

  /** The last token is left out: it always runs, for its logits. */
  #match(sequence: Sequence): Match {
    const { keys } = sequence;
    const { blockSize } = this.#store;
    const path: Block[] = [];
    let best: { last?: Part; depth: number; length: number } = { depth: 0, length: 0 };
    let known = 0;
    for (let depth = 0; depth === path.length; depth++) {
      const start = depth * blockSize;
      for (const block of (path.at(-1) ?? this.#roots.get(treeOf(sequence)))?.children ?? []) {
        const shared = commonLength(block.tokens, keys, start, keys.length - 1);
        const part = this.#resumablePart(block, shared);
        if (part && start + part.length > best.length) best = { last: part, depth, length: start + part.length };
        known = Math.max(known, start + shared);
        if (shared === blockSize) path[depth] = block;
      }
    }
    return { whole: path.slice(0, best.depth), last: best.last, known };
  }

  /** The most of a block's first `shared` tokens that a new sequence can go on from. */
  #resumablePart(block: Block, shared: number): Part | undefined {
    const snapshot = this.#snapshots?.latestIn(block, shared);
    const length = this.#snapshots ? (snapshot?.length ?? 0) : shared;
    if (!length || (length < block.tokens.length && !this.#store.canCut(block.id))) return undefined;
    const part = { block, length, snapshot };
    return length === this.#store.blockSize || this.#store.copyBlock || this.#shouldTake(part) ? part : undefined;
  }

  /** Whether to take the block itself for a part of it, and give up the rest. */
  #shouldTake({ block, length, snapshot }: Part): boolean {
    if (block.users > 0 || block.children.size > 0) return false;
    const lost = block.tokens.length - length;
    const isNextToGo = this.#size >= this.#store.blockCount && this.#idle.keys().next().value === block;
    // Chats often start alike. Without a copy, one takes another's block only if it keeps most of it, or a whole turn.
    return lost === 0 || isNextToGo || (!this.#store.copyBlock && (lost <= length || snapshot?.endsTurn === true));
  }

  #reusePart(sequence: Sequence, part: Part): void {
    const { block: source, length } = part;
    let block = source;
    if (!this.#store.copyBlock || this.#shouldTake(part)) {
      this.#hold(source);
      this.#snapshots?.cut(source, length);
    } else {
      block = this.#allocate();
      this.#store.copyBlock(source.id, block.id);
    }
    block.tokens = source.tokens.slice(0, length);
    sequence.blocks.push(block);
    sequence.computed += length;
  }

  /** Sequences that computed the same block at the same time go on with one of them. */
  #deduplicated(block: Block, parent: Block): Block {
    const { blockSize } = this.#store;
    const isTwin = (other: Block): boolean =>
      other !== block && commonLength(other.tokens, block.tokens, 0, blockSize) === blockSize;
    const twin = [...parent.children].find(isTwin);
    if (!twin) return block;
    this.#hold(twin);
    this.#snapshots?.move(block, twin);
    this.#drop(block);
    return twin;
  }

  #hold(block: Block): void {
    block.users++;
    this.#idle.delete(block);
  }

  #allocate(): Block {
    this.#evictWhile(() => this.#size >= this.#store.blockCount);
    const block = newBlock(this.#spareIds.pop() ?? this.#size);
    this.#size++;
    this.#hold(block);
    return block;
  }

  #evictWhile(mustGo: (idleSince: number) => boolean): void {
    for (const [block, since] of this.#idle) {
      if (!mustGo(since)) return;
      this.#drop(block);
    }
  }

  #drop(block: Block): void {
    const { parent } = block;
    parent?.children.delete(block);
    if (parent?.tree && !parent.children.size) this.#roots.delete(parent.tree);
    this.#snapshots?.cut(block, 0);
    this.#idle.delete(block);
    this.#spareIds.push(block.id);
    this.#size--;
    this.#store.freeBlock(block.id);
  }
}
