import { Spelling } from "./spelling.ts";

export const NONE = -1;

function hashOf(units: Uint16Array, start: number, end: number): number {
  let hash = 0x811c9dc5 | 0;
  for (let index = start; index < end; index++) hash = Math.imul(hash ^ units[index], 0x01000193);
  return hash ^ (hash >>> 15);
}

/** A map from tokens to ids. A Map would need a string for each of the million lookups that reading merges takes. */
export class TokenIds {
  readonly #tokens: string[] = [];
  readonly #ids: number[] = [];
  /** Open addressing. A slot is two numbers: a hash, and one more than the entry's index. */
  #slots = new Int32Array(2 * 256);
  readonly #key = new Spelling();

  /** The slot that has this token, or the free one where it belongs. */
  #slotOf(hash: number, units: Uint16Array, start: number, end: number): number {
    const slots = this.#slots;
    const mask = slots.length - 2;
    for (let slot = (hash << 1) & mask; ; slot = (slot + 2) & mask) {
      if (!slots[slot + 1]) return slot;
      if (slots[slot] !== hash) continue;
      const token = this.#tokens[slots[slot + 1] - 1];
      if (token.length !== end - start) continue;
      let index = start;
      while (index < end && token.charCodeAt(index - start) === units[index]) index++;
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

  /** Of two ids for one token the later stays, as in a JSON object. */
  set(spelling: Spelling, id: number, token: string = spelling.text()): void {
    if (4 * this.#ids.length >= this.#slots.length) this.#grow();
    const hash = hashOf(spelling.units, 0, spelling.length);
    const slot = this.#slotOf(hash, spelling.units, 0, spelling.length);
    this.#slots[slot] = hash;
    this.#slots[slot + 1] ||= this.#tokens.push(token);
    this.#ids[this.#slots[slot + 1] - 1] = id;
  }

  /** The id of a stretch of a spelling, or `NONE`. */
  find({ units }: Spelling, start: number, end: number): number {
    const entry = this.#slots[this.#slotOf(hashOf(units, start, end), units, start, end) + 1];
    return entry ? this.#ids[entry - 1] : NONE;
  }

  require(spelling: Spelling, start = 0, end: number = spelling.length): number {
    const id = this.find(spelling, start, end);
    if (id === NONE) throw new Error(`The token ${JSON.stringify(spelling.text(start, end))} is not in the vocabulary`);
    return id;
  }

  get(token: string): number | undefined {
    const id = this.find(this.#key.clear().append(token), 0, token.length);
    return id === NONE ? undefined : id;
  }

  forEach(visit: (id: number, token: string) => void): void {
    for (let entry = 0; entry < this.#ids.length; entry++) visit(this.#ids[entry], this.#tokens[entry]);
  }
}
