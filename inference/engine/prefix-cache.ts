import type { BlockStore } from "./runners/runner.ts";
import { commonLength, type Sequence } from "./sequence.ts";

/** A node of the tree of prefixes. Only a full block has children, and only a full one has several users. */
export interface Block {
  readonly id: number;
  /** The tokens whose keys and values it holds. */
  tokens: number[];
  parent: Block | undefined;
  readonly children: Set<Block>;
  users: number;
}

/** The longest cached start of some tokens: whole blocks, then the first tokens of one more. */
interface Match {
  whole: Block[];
  partial?: { block: Block; length: number };
}

const newBlock = (id: number): Block => ({ id, tokens: [], parent: undefined, children: new Set(), users: 0 });

/**
 * Decides which block of a store holds which tokens. A block outlives its sequences, until its room is wanted: the
 * least recently used goes first. A sequence that runs alone may pass the budget, which holds again once it ends.
 */
export class PrefixCache {
  readonly #store: BlockStore;
  /** Long and short sequences share nothing, so each kind has a tree. */
  readonly #roots = { short: newBlock(-1), long: newBlock(-1) };
  /** The blocks with no user and when they lost the last, oldest first. A block always comes before its parent. */
  readonly #idle = new Map<Block, number>();
  readonly #spareIds: number[] = [];
  #size = 0;

  constructor(store: BlockStore) {
    this.#store = store;
  }

  /** Gives a sequence blocks for all its tokens, with what is cached of them. Without room, it changes nothing. */
  admit(sequence: Sequence, isAlone: boolean): boolean {
    sequence.isLong = this.#isLong(sequence);
    const { whole, partial } = this.#match(sequence);
    const needed = this.#blocksFor(sequence.tokens.length) - whole.filter(({ users }) => users > 0).length;
    if (!isAlone && needed > this.#room) return false;
    for (const block of whole) this.#hold(block);
    sequence.blocks = whole;
    sequence.computed = whole.length * this.#store.blockSize;
    if (partial) this.#reusePart(sequence, partial.block, partial.length);
    return this.reserve(sequence, isAlone);
  }

  /** Whether a sequence has grown long since it was admitted, so that all its tokens must be computed again. */
  isOutgrown(sequence: Sequence): boolean {
    return sequence.isLong !== this.#isLong(sequence);
  }

  /** Adds the blocks that a sequence's newest tokens need. */
  reserve(sequence: Sequence, isAlone: boolean): boolean {
    const needed = this.#blocksFor(sequence.tokens.length) - sequence.blocks.length;
    if (!isAlone && needed > Math.max(this.#room, 0)) return false;
    for (let count = 0; count < needed; count++) sequence.blocks.push(this.#allocate());
    return true;
  }

  /** Records that `count` more of a sequence's tokens are in its blocks, where others may now find them. */
  commit(sequence: Sequence, count: number): void {
    const { blockSize } = this.#store;
    const { blocks, tokens } = sequence;
    for (const end = sequence.computed + count; sequence.computed < end; sequence.computed++) {
      const index = Math.floor(sequence.computed / blockSize);
      const block = blocks[index];
      block.parent ??= blocks[index - 1] ?? this.#rootOf(sequence);
      block.parent.children.add(block);
      if (block.tokens.push(tokens[sequence.computed]) === blockSize)
        blocks[index] = this.#deduplicated(block, block.parent);
    }
  }

  release(sequence: Sequence): void {
    for (const block of sequence.blocks.toReversed()) {
      if (--block.users > 0) continue;
      if (block.tokens.length) this.#idle.set(block, performance.now());
      else this.#drop(block);
    }
    sequence.blocks = [];
    sequence.computed = 0;
    this.#evictWhile(() => this.#size > this.#store.blockCount);
  }

  /** Frees the blocks that nothing has used for that long. */
  expire(milliseconds: number): void {
    this.#evictWhile((since) => performance.now() - since >= milliseconds);
  }

  /** How many of its first `length` tokens a running sequence can lend to another. */
  reusableOf(length: number): number {
    return this.#store.copyBlock ? length : length - (length % this.#store.blockSize);
  }

  /** How many blocks can be had without passing the budget. */
  get #room(): number {
    return this.#store.blockCount - this.#size + this.#idle.size;
  }

  #isLong({ tokens }: Sequence): boolean {
    return tokens.length > (this.#store.shortLength ?? Number.POSITIVE_INFINITY);
  }

  #rootOf({ isLong }: Sequence): Block {
    return isLong ? this.#roots.long : this.#roots.short;
  }

  #blocksFor(tokens: number): number {
    return Math.ceil(tokens / this.#store.blockSize);
  }

  /** The last token is left out: it always runs, for its logits. */
  #match(sequence: Sequence): Match {
    const { tokens } = sequence;
    const { blockSize } = this.#store;
    const whole: Block[] = [];
    for (;;) {
      let best: Match["partial"];
      for (const block of (whole.at(-1) ?? this.#rootOf(sequence)).children) {
        const length = commonLength(block.tokens, tokens, whole.length * blockSize, tokens.length - 1);
        const isUsable = length === block.tokens.length || this.#store.canCut(block.id);
        if (isUsable && length > (best?.length ?? 0)) best = { block, length };
      }
      if (best?.length !== blockSize) return { whole, partial: best };
      whole.push(best.block);
    }
  }

  #reusePart(sequence: Sequence, source: Block, length: number): void {
    const lost = source.tokens.length - length;
    const isSpare = source.users === 0 && source.children.size === 0;
    const isNextToGo = this.#size >= this.#store.blockCount && this.#idle.keys().next().value === source;
    // Chats often start alike. Without a copy, one takes another's block only if it keeps most of it.
    const isWorthTaking = lost === 0 || isNextToGo || (!this.#store.copyBlock && lost <= length);
    let block = source;
    if (isSpare && isWorthTaking) this.#hold(source);
    else if (this.#store.copyBlock) {
      block = this.#allocate();
      this.#store.copyBlock(source.id, block.id);
    } else return;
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
    block.parent?.children.delete(block);
    this.#idle.delete(block);
    this.#spareIds.push(block.id);
    this.#size--;
    this.#store.freeBlock(block.id);
  }
}
