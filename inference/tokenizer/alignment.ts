/** Normalizers and pre-tokenizers look no further back than this. */
const CONTEXT = 16;

/**
 * Relates offsets in a text to positions in what a step of the tokenizer makes of it, given only the size of what it
 * makes of any slice. Each answer is measured from the one before, so asking in order takes linear time.
 */
export class Alignment {
  readonly #text: string;
  readonly #sizeOf: (slice: string) => number;
  #offset = 0;
  #position = 0;

  constructor(text: string, sizeOf: (slice: string) => number) {
    this.#text = text;
    this.#sizeOf = sizeOf;
  }

  #peek(offset: number): number {
    const from = Math.max(0, this.#offset - CONTEXT);
    const [before, after] = [this.#offset, offset].map((end) => this.#sizeOf(this.#text.slice(from, end)));
    return this.#position + after - before;
  }

  positionOf(offset: number): number {
    if (offset < this.#offset) this.#offset = this.#position = 0;
    this.#position = this.#peek(offset);
    this.#offset = offset;
    return this.#position;
  }

  /** The offset of the character that gave what is at `position`. */
  offsetOf(position: number): number {
    if (position < this.#position) this.#offset = this.#position = 0;
    for (let step = 1; step >= 1; ) {
      const offset = this.#offset + step;
      const reached = offset < this.#text.length ? this.#peek(offset) : Number.POSITIVE_INFINITY;
      if (reached <= position) [this.#offset, this.#position, step] = [offset, reached, step * 2];
      else step >>= 1;
    }
    return this.#offset;
  }
}
