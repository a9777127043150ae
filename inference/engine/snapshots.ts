import type { Block } from "./prefix-cache.ts";
import type { BlockStore, StateStore } from "./runners/runner.ts";
import type { Sequence } from "./sequence.ts";

/** The recurrent states after a block's first `length` tokens. */
export interface Snapshot {
  readonly state: number;
  readonly length: number;
  block: Block;
  /** A chat's next turn is likely to go on from it. */
  endsTurn: boolean;
  usedAt: number;
}

/** A snapshot that ends no turn is seldom wanted, so it ages this many times as fast. */
const MINOR_AGING = 4;

/**
 * Recurrent states can't be cut back, so a model that has them resumes a prefix only where they were kept. This decides
 * where that is, and which to drop. Each running sequence has a state too, and all count against the store's budget.
 */
export class Snapshots {
  readonly #store: StateStore;
  readonly #blocks: BlockStore;
  readonly #kept = new Set<Snapshot>();
  #running = 0;
  #nextState = 0;
  #clock = 0;

  constructor(store: StateStore, blocks: BlockStore) {
    this.#store = store;
    this.#blocks = blocks;
  }

  /** Half of the budget is left to snapshots, or a busy model would keep none. */
  get hasRoom(): boolean {
    return this.#running < this.#store.count / 2;
  }

  /** The last snapshot within a block's first `length` tokens. */
  latestIn(block: Block, length: number): Snapshot | undefined {
    return block.snapshots.findLast((snapshot) => snapshot.length <= length);
  }

  /** Gives a sequence its state. It shares `known` tokens with an earlier one, so a third may part from them there too. */
  begin(sequence: Sequence, source: Snapshot | undefined, known: number): void {
    sequence.state = this.#nextState++;
    if (source) {
      this.#store.copy(source.state, sequence.state);
      source.usedAt = this.#clock++;
    }
    sequence.stops.clear();
    for (const length of [known, ...sequence.landmarks]) this.plan(sequence, length);
    this.#running++;
    this.#trim();
  }

  /** Has a step of the sequence end at `length`, or as near before it as can be resumed. */
  plan(sequence: Sequence, length: number): void {
    sequence.stops.add(this.#resumable(length));
  }

  /** To be called after each of a sequence's steps. */
  advance(sequence: Sequence): void {
    if (!sequence.stops.has(sequence.computed)) return;
    this.#keep(sequence, sequence.computed === this.#resumable(sequence.turnEnd));
    this.#trim();
  }

  end(sequence: Sequence): void {
    if (sequence.computed) this.#keep(sequence, true);
    this.#store.free(sequence.state);
    this.#running--;
    this.#trim();
  }

  /** Drops what lies past a block's first `length` tokens. */
  cut(block: Block, length: number): void {
    for (const snapshot of block.snapshots) if (snapshot.length > length) this.#drop(snapshot);
  }

  /** Hands a block's snapshots to one with the same tokens, unless it has their like. */
  move(source: Block, target: Block): void {
    for (const snapshot of source.snapshots.splice(0)) this.#attach(snapshot, target);
  }

  /** A store that can't copy a block lends only whole ones, or gives away a sequence's last. */
  #resumable(length: number): number {
    const { copyBlock, blockSize } = this.#blocks;
    return copyBlock || length < blockSize ? length : length - (length % blockSize);
  }

  #keep({ state, computed, blocks }: Sequence, endsTurn: boolean): void {
    const index = Math.ceil(computed / this.#blocks.blockSize) - 1;
    const length = computed - index * this.#blocks.blockSize;
    const snapshot = { state: this.#nextState++, length, block: blocks[index], endsTurn, usedAt: this.#clock++ };
    this.#store.copy(state, snapshot.state);
    this.#kept.add(snapshot);
    this.#attach(snapshot, blocks[index]);
  }

  #attach(snapshot: Snapshot, block: Block): void {
    const twin = block.snapshots.find(({ length }) => length === snapshot.length);
    if (twin) {
      snapshot.endsTurn ||= twin.endsTurn;
      this.#drop(twin);
    }
    snapshot.block = block;
    block.snapshots = [...block.snapshots, snapshot].sort((one, other) => one.length - other.length);
  }

  #trim(): void {
    const age = ({ usedAt, endsTurn }: Snapshot): number => (this.#clock - usedAt) * (endsTurn ? 1 : MINOR_AGING);
    while (this.#kept.size && this.#kept.size + this.#running > this.#store.count) {
      this.#drop([...this.#kept].reduce((oldest, other) => (age(other) > age(oldest) ? other : oldest)));
    }
  }

  #drop(snapshot: Snapshot): void {
    snapshot.block.snapshots = snapshot.block.snapshots.filter((other) => other !== snapshot);
    this.#kept.delete(snapshot);
    this.#store.free(snapshot.state);
  }
}
