import type { IdList } from "../id-list.ts";
import { type MergeOrder, NO_RANK } from "./merges.ts";

const USUAL_LENGTH = 4096;

/** `Math.min` of two ranks without a branch, which the processor would guess wrong half of the time. */
const least = (left: number, right: number): number => (right + ((left - right) & ((left - right) >> 31))) | 0;

/** The tokens of one word while they are merged: the lowest rank first, and of equals the leftmost. */
export class Symbols {
  readonly #merges: MergeOrder;
  #ids = new Int32Array(USUAL_LENGTH);
  #next = new Int32Array(USUAL_LENGTH);
  #previous = new Int32Array(USUAL_LENGTH);
  /** A binary tree. A leaf is the rank of the merge of a symbol with the next, and node n the least of 2n and 2n + 1. */
  #ranks = new Int32Array(2 * USUAL_LENGTH);
  #length = 0;

  constructor(merges: MergeOrder) {
    this.#merges = merges;
  }

  /** `capacity` is a power of two. */
  #resize(capacity: number): void {
    const ids = this.#ids.subarray(0, this.#length);
    this.#ids = new Int32Array(capacity);
    this.#ids.set(ids);
    this.#next = new Int32Array(capacity);
    this.#previous = new Int32Array(capacity);
    this.#ranks = new Int32Array(2 * capacity);
  }

  /** Also gives back the room that a long word took. */
  clear(): this {
    this.#length = 0;
    if (this.#ids.length > USUAL_LENGTH) this.#resize(USUAL_LENGTH);
    return this;
  }

  push(id: number): void {
    if (this.#length === this.#ids.length) this.#resize(2 * this.#length);
    this.#ids[this.#length++] = id;
  }

  /** Links the symbols in a list and ranks each pair. Gives the node of the first leaf. */
  #prepare(): number {
    const ids = this.#ids;
    const ranks = this.#ranks;
    const length = this.#length;
    const leaves = 1 << (32 - Math.clz32(length - 1));
    for (let place = 0; place < length; place++) {
      this.#next[place] = place + 1;
      this.#previous[place] = place - 1;
    }
    for (let place = 1; place < length; place++)
      ranks[leaves + place - 1] = this.#merges.rankOf(ids[place - 1], ids[place]);
    for (let place = length - 1; place < leaves; place++) ranks[leaves + place] = NO_RANK;
    for (let node = leaves - 1; node > 0; node--) ranks[node] = least(ranks[2 * node], ranks[2 * node + 1]);
    return leaves;
  }

  #setRank(leaf: number, rank: number): void {
    const ranks = this.#ranks;
    let lowest = rank;
    for (let node = leaf; node > 1; node >>= 1) {
      ranks[node] = lowest;
      lowest = least(lowest, ranks[node ^ 1]);
    }
    ranks[1] = lowest;
  }

  /** Leaves what remains at the start of `#ids`. */
  #mergeAll(): void {
    const leaves = this.#prepare();
    const merges = this.#merges;
    const ids = this.#ids;
    const next = this.#next;
    const previous = this.#previous;
    const ranks = this.#ranks;
    const length = this.#length;
    for (let rank = ranks[1]; rank !== NO_RANK; rank = ranks[1]) {
      let node = 1;
      // The sign bit says that the left child's rank is higher.
      while (node < leaves) node = 2 * node + ((rank - ranks[2 * node]) >>> 31);
      const place = node - leaves;
      const before = previous[place];
      const gone = next[place];
      const after = next[gone];
      const id = merges.resultOf(rank, ids[place], ids[gone]);
      const leftRank = before < 0 ? NO_RANK : merges.rankOf(ids[before], id);
      const rightRank = after < length ? merges.rankOf(id, ids[after]) : NO_RANK;
      ids[place] = id;
      next[place] = after;
      if (after < length) previous[after] = place;
      this.#setRank(leaves + gone, NO_RANK);
      if (before >= 0) this.#setRank(leaves + before, leftRank);
      this.#setRank(node, rightRank);
    }
    this.#length = 0;
    for (let place = 0; place < length; place = next[place]) ids[this.#length++] = ids[place];
  }

  /** Makes every merge, and moves the ids that are left to the end of a list. */
  merge(ids: IdList): void {
    if (this.#length > 1) this.#mergeAll();
    ids.append(this.#ids, 0, this.#length);
    this.clear();
  }
}
