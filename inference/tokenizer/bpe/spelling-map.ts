import { Spelling } from "./spelling.ts";

export const NONE = -1;
/** A record is its value and its key's length, in two units each, and then the key. */
const LENGTH = 2;
const KEY = 4;

function hashOf(units: Uint16Array, start: number, end: number): number {
  let hash = 0x811c9dc5 | 0;
  for (let index = start; index < end; index++) hash = Math.imul(hash ^ units[index], 0x01000193);
  return hash ^ (hash >>> 15);
}

const numberAt = (units: Uint16Array, at: number): number => units[at] | (units[at + 1] << 16);

/** A map from texts to whole numbers. A Map would take a new string for each lookup, and twice the time. */
export class SpellingMap {
  highestValue: number = NONE;
  readonly #records = new Spelling();
  /** Open addressing. A slot is two numbers: a hash, and where the key starts in the records. */
  #slots = new Int32Array(2 * 1024);
  #size = 0;
  readonly #key = new Spelling();

  /** The slot that has this key, or the free one where it belongs. */
  #slotOf(hash: number, units: Uint16Array, start: number, end: number): number {
    const slots = this.#slots;
    const records = this.#records.units;
    const mask = slots.length - 2;
    for (let slot = (hash << 1) & mask; ; slot = (slot + 2) & mask) {
      let at = slots[slot + 1];
      if (!at) return slot;
      if (slots[slot] !== hash || numberAt(records, at - KEY + LENGTH) !== end - start) continue;
      let index = start;
      while (index < end && records[at++] === units[index]) index++;
      if (index === end) return slot;
    }
  }

  #grow(): void {
    const old = this.#slots;
    const slots = new Int32Array(2 * old.length);
    const mask = slots.length - 2;
    for (let from = 0; from < old.length; from += 2) {
      if (!old[from + 1]) continue;
      let slot = (old[from] << 1) & mask;
      while (slots[slot + 1]) slot = (slot + 2) & mask;
      slots[slot] = old[from];
      slots[slot + 1] = old[from + 1];
    }
    this.#slots = slots;
  }

  set({ units, length }: Spelling, value: number): void {
    if (4 * this.#size >= this.#slots.length) this.#grow();
    const records = this.#records;
    const hash = hashOf(units, 0, length);
    const slot = this.#slotOf(hash, units, 0, length);
    if (!this.#slots[slot + 1]) {
      this.#size++;
      this.#slots[slot] = hash;
      this.#slots[slot + 1] = records.length + KEY;
      records.push(0);
      records.push(0);
      records.push(length);
      records.push(length >>> 16);
      for (let index = 0; index < length; index++) records.push(units[index]);
    }
    if (value > this.highestValue) this.highestValue = value;
    const at = this.#slots[slot + 1] - KEY;
    records.units[at] = value;
    records.units[at + 1] = value >>> 16;
  }

  /** The value for a stretch of a spelling, or `NONE`. */
  find({ units }: Spelling, start: number, end: number): number {
    const key = this.#slots[this.#slotOf(hashOf(units, start, end), units, start, end) + 1];
    return key ? numberAt(this.#records.units, key - KEY) : NONE;
  }

  /** The kernel reads these two in its own memory. */
  get slots(): Int32Array {
    return this.#slots;
  }

  get records(): Uint16Array {
    return this.#records.units.subarray(0, this.#records.length);
  }

  get size(): number {
    return this.#size;
  }

  get(key: string): number | undefined {
    const value = this.find(this.#key.clear().append(key), 0, key.length);
    return value === NONE ? undefined : value;
  }

  /** Makes no string for a key, but gives the place that `keyAt` takes. */
  forEach(visit: (value: number, place: number, keyLength: number) => void): void {
    const { units, length } = this.#records;
    for (let at = 0; at < length; at += KEY + numberAt(units, at + LENGTH)) {
      visit(numberAt(units, at), at, numberAt(units, at + LENGTH));
    }
  }

  keyAt(place: number): string {
    return this.#records.text(place + KEY, place + KEY + numberAt(this.#records.units, place + LENGTH));
  }
}

export function spellingMapOf(entries: Iterable<[key: string, value: number]>): SpellingMap {
  const map = new SpellingMap();
  const spelling = new Spelling();
  for (const [key, value] of entries) map.set(spelling.clear().append(key), value);
  return map;
}
