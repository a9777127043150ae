import type { Merges } from "./tables.ts";
import { NONE } from "./token-ids.ts";

/** A candidate merge is one number, `rank * PLACES + place`, so that the lowest rank and then the leftmost is least. */
const PLACES = 2 ** 30;
const USUAL_LENGTH = 4096;

/** The tokens of one word while they are merged: a linked list, and a heap of the merges that it offers. */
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

  /** Makes every merge, and takes out the ids that are left. */
  merge(): number[] {
    const { results } = this.#merges;
    const next = this.#next;
    const ranks = this.#ranks;
    let count = this.#length;
    for (let place = 0; place < count; place++) {
      next[place] = place + 1;
      this.#previous[place] = place - 1;
      this.#offer(place);
    }
    while (this.#candidates) {
      const rank = (this.#heap[0] / PLACES) | 0;
      const place = (this.#heap[0] - rank * PLACES) | 0;
      this.#dropLeast();
      // As in Rust, a candidate stands as long as the pair in its place makes the same token.
      if (ranks[place] === NONE || (ranks[place] !== rank && results[ranks[place]] !== results[rank])) continue;
      this.#ids[place] = results[rank];
      ranks[next[place]] = NONE;
      next[place] = next[next[place]];
      count--;
      if (next[place] < this.#length) this.#previous[next[place]] = place;
      if (place > 0) this.#offer(this.#previous[place]);
      this.#offer(place);
    }
    const ids = new Array<number>(count);
    for (let index = 0, place = 0; index < count; place = next[place]) ids[index++] = this.#ids[place];
    this.clear();
    return ids;
  }
}
