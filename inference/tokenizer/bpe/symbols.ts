import type { Merges } from "./merges.ts";
import { NONE } from "./spelling-map.ts";

/** A candidate merge is one number, `rank * PLACES + place`. */
const PLACES = 2 ** 30;
const USUAL_LENGTH = 4096;
/** Up to this length, looking through all the ranks for each merge is quicker than keeping a heap. */
const SHORT_LENGTH = 24;

/** The tokens of one word while they are merged: the lowest rank first, and of equals the leftmost. */
export class Symbols {
  readonly #merges: Merges;
  #ids = new Int32Array(USUAL_LENGTH);
  #next = new Int32Array(USUAL_LENGTH);
  #previous = new Int32Array(USUAL_LENGTH);
  /** The rank of the merge of each symbol with the next. */
  #ranks = new Int32Array(USUAL_LENGTH);
  /** Each merge takes one candidate and offers two at most. */
  #heap = new Float64Array(2 * USUAL_LENGTH);
  #length = 0;
  #candidates = 0;

  constructor(merges: Merges) {
    this.#merges = merges;
  }

  #resize(capacity: number): void {
    const ids = this.#ids.subarray(0, this.#length);
    this.#ids = new Int32Array(capacity);
    this.#ids.set(ids);
    this.#next = new Int32Array(capacity);
    this.#previous = new Int32Array(capacity);
    this.#ranks = new Int32Array(capacity);
    this.#heap = new Float64Array(2 * capacity);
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

  #offer(place: number): void {
    const next = this.#next[place];
    const rank = next < this.#length ? this.#merges.rankOf(this.#ids[place], this.#ids[next]) : NONE;
    this.#ranks[place] = rank;
    if (rank === NONE) return;
    const heap = this.#heap;
    const value = rank * PLACES + place;
    let index = this.#candidates++;
    for (; index > 0 && heap[(index - 1) >> 1] > value; index = (index - 1) >> 1) heap[index] = heap[(index - 1) >> 1];
    heap[index] = value;
  }

  #dropLeast(): void {
    const heap = this.#heap;
    const size = --this.#candidates;
    const value = heap[size];
    let index = 0;
    for (let child = 1; child < size; child = 2 * index + 1) {
      if (child + 1 < size && heap[child + 1] < heap[child]) child++;
      if (heap[child] >= value) break;
      heap[index] = heap[child];
      index = child;
    }
    heap[index] = value;
  }

  /** Links the symbols in a list, and keeps the merges that it offers in a heap. */
  #mergeLong(): void {
    const ids = this.#ids;
    const next = this.#next;
    const ranks = this.#ranks;
    const length = this.#length;
    for (let place = 0; place < length; place++) {
      next[place] = place + 1;
      this.#previous[place] = place - 1;
      this.#offer(place);
    }
    while (this.#candidates) {
      const rank = (this.#heap[0] / PLACES) | 0;
      const place = (this.#heap[0] - rank * PLACES) | 0;
      this.#dropLeast();
      if (ranks[place] !== rank) continue;
      ids[place] = this.#merges.resultOf(rank);
      ranks[next[place]] = NONE;
      next[place] = next[next[place]];
      if (next[place] < length) this.#previous[next[place]] = place;
      if (place > 0) this.#offer(this.#previous[place]);
      this.#offer(place);
    }
    this.#length = 0;
    for (let place = 0; place < length; place = next[place]) ids[this.#length++] = ids[place];
  }

  #mergeShort(): void {
    const merges = this.#merges;
    const ids = this.#ids;
    const ranks = this.#ranks;
    for (let place = 1; place < this.#length; place++) ranks[place - 1] = merges.rankOf(ids[place - 1], ids[place]);
    for (let pairs = this.#length - 1; pairs > 0; pairs--) {
      let best = 0;
      // Without a sign, NONE is the greatest.
      for (let place = 1; place < pairs; place++) if (ranks[place] >>> 0 < ranks[best] >>> 0) best = place;
      if (ranks[best] === NONE) return;
      ids[best] = merges.resultOf(ranks[best]);
      for (let place = best + 1; place < pairs; place++) {
        ids[place] = ids[place + 1];
        ranks[place] = ranks[place + 1];
      }
      this.#length = pairs;
      if (best > 0) ranks[best - 1] = merges.rankOf(ids[best - 1], ids[best]);
      if (best + 1 < pairs) ranks[best] = merges.rankOf(ids[best], ids[best + 1]);
    }
  }

  /** Makes every merge, and takes out the ids that are left. */
  merge(): number[] {
    if (this.#length > SHORT_LENGTH) this.#mergeLong();
    else this.#mergeShort();
    const ids = new Array<number>(this.#length);
    for (let place = 0; place < ids.length; place++) ids[place] = this.#ids[place];
    this.clear();
    return ids;
  }
}
