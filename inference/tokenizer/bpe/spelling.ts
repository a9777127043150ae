const USUAL_LENGTH = 1024;

/** A text's UTF-16 units in a buffer that is used again, so that looking up a token makes no string. */
export class Spelling {
  units: Uint16Array = new Uint16Array(USUAL_LENGTH);
  length = 0;

  clear(): this {
    if (this.units.length > USUAL_LENGTH) this.units = new Uint16Array(USUAL_LENGTH);
    this.length = 0;
    return this;
  }

  #grow(more: number): void {
    const units = new Uint16Array(2 * this.length + more);
    units.set(this.units.subarray(0, this.length));
    this.units = units;
  }

  push(unit: number): void {
    if (this.length === this.units.length) this.#grow(1);
    this.units[this.length++] = unit;
  }

  /** Makes it this long, for the caller to write. */
  reset(length: number): Uint16Array {
    this.clear();
    if (length > this.units.length) this.#grow(length);
    this.length = length;
    return this.units;
  }

  append(text: string, start = 0, end: number = text.length): this {
    const count = end - start;
    if (this.length + count > this.units.length) this.#grow(count);
    const { units, length } = this;
    for (let index = 0; index < count; index++) units[length + index] = text.charCodeAt(start + index);
    this.length += count;
    return this;
  }

  text(start = 0, end: number = this.length): string {
    if (end - start > USUAL_LENGTH) {
      const middle = (start + end) >> 1;
      return this.text(start, middle) + this.text(middle, end);
    }
    const units = new Array<number>(end - start);
    for (let index = start; index < end; index++) units[index - start] = this.units[index];
    return String.fromCharCode(...units);
  }
}
