/** Higher than any rank. */
export const NO_RANK = 0x3fffffff;

const hashOf = (left: number, right: number): number => Math.imul(Math.imul(left, 0x85ebca6b) ^ right, 0x9e3779b1);

const bitOf = (id: number): number => 1 << (Math.imul(id, 0x9e3779b1) >>> 27);

export interface MergeOrder {
  /** `NO_RANK` if no merge joins the two. */
  rankOf(left: number, right: number): number;
  /** The token that two make, given their rank. */
  resultOf(rank: number, left: number, right: number): number;
}

/** Finds the merge of two ids. Encoding mostly waits for this table's memory, so it is kept small. */
export class Merges implements MergeOrder {
  readonly #triples: Int32Array;
  /** Open addressing. A slot's low bits are one more than a rank, and its high bits are the rest of the pair's hash. */
  readonly #slots: Int32Array;
  readonly #bits: number;
  /**
   * For each id, a bit for each token that may follow it in a merge, and then for each that may precede it. A text has
   * far fewer ids than pairs, so these stay in the processor's cache, and they rule out most pairs. Ids may share a place.
   */
  readonly #partners: Int32Array;

  /** By rank, three ids: the left, the right, and the token that they make. Of two ranks for a pair the later stays. */
  constructor(triples: Int32Array) {
    const count = triples.length / 3;
    this.#triples = triples;
    this.#bits = 32 - Math.clz32(2 * count + 1);
    this.#slots = new Int32Array(1 << this.#bits);
    this.#partners = new Int32Array(Math.max(2, this.#slots.length >> 1));
    for (let rank = 0; rank < count; rank++) {
      const left = triples[3 * rank];
      const right = triples[3 * rank + 1];
      this.#slots[this.#slotOf(left, right)] = (hashOf(left, right) << this.#bits) | (rank + 1);
      this.#partners[this.#partnersOf(left)] |= bitOf(right);
      this.#partners[this.#partnersOf(right) + 1] |= bitOf(left);
    }
  }

  #partnersOf(id: number): number {
    return (id << 1) & (this.#partners.length - 1);
  }

  /** The slot that has this pair, or the free one where it belongs. */
  #slotOf(left: number, right: number): number {
    const slots = this.#slots;
    const mask = slots.length - 1;
    const hash = hashOf(left, right);
    const rest = hash << this.#bits;
    for (let slot = hash >>> (32 - this.#bits); ; slot = (slot + 1) & mask) {
      const entry = slots[slot];
      if (!entry) return slot;
      if ((entry & ~mask) !== rest) continue;
      const at = 3 * ((entry & mask) - 1);
      if (this.#triples[at] === left && this.#triples[at + 1] === right) return slot;
    }
  }

  rankOf(left: number, right: number): number {
    const partners = this.#partners;
    if (!(partners[this.#partnersOf(left)] & bitOf(right) && partners[this.#partnersOf(right) + 1] & bitOf(left)))
      return NO_RANK;
    const entry = this.#slots[this.#slotOf(left, right)];
    return entry ? (entry & (this.#slots.length - 1)) - 1 : NO_RANK;
  }

  resultOf(rank: number): number {
    return this.#triples[3 * rank + 2];
  }
}
