const USUAL_LENGTH = 4096;

/** Ids in a buffer that grows. Pushing to an array costs several times as much. */
export class IdList {
  items: Int32Array = new Int32Array(USUAL_LENGTH);
  length = 0;

  /** Makes room for this many more. */
  reserve(count: number): Int32Array {
    if (this.length + count > this.items.length) this.#grow(count);
    return this.items;
  }

  #grow(count: number): void {
    const items = new Int32Array(2 * this.items.length + count);
    items.set(this.items.subarray(0, this.length));
    this.items = items;
  }

  push(id: number): void {
    this.reserve(1)[this.length++] = id;
  }

  append(source: Int32Array, start: number, count: number): void {
    const items = this.reserve(count);
    const { length } = this;
    if (count > 64) items.set(source.subarray(start, start + count), length);
    else for (let index = 0; index < count; index++) items[length + index] = source[start + index];
    this.length = length + count;
  }

  /** Removes the ids from `start` on, and gives them as an array. */
  take(start = 0): number[] {
    const { items } = this;
    const ids = new Array<number>(this.length - start);
    for (let index = 0; index < ids.length; index++) ids[index] = items[start + index];
    this.length = start;
    return ids;
  }
}
