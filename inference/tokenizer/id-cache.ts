// Remembers the ids of texts by their UTF-8 bytes, in two flat tables. Most words are answered by one slot, which holds
// both the word and its ids, so a hit reads one line of memory and makes no object.
import type { IdList } from "./id-list.ts";

/** A slot is three numbers of key, a tag, the number of ids, and then up to three ids or two places in the pool. */
const SLOT = 8;
const TAG = 3;
const COUNT = 4;
const IDS = 5;
const REST = 6;
const INLINE_IDS = 3;
/** A longer text's key is its first eight bytes and a hash of the rest, which is kept in the pool. */
export const INLINE_BYTES = 12;
/** Texts that were made to collide are encoded again rather than searched for. */
const MOST_PROBES = 64;

/** For each length, the bits of the key's three numbers that a text of that length fills. */
const MASKS = Int32Array.from({ length: 4 * (INLINE_BYTES + 1) }, (_, index) => {
  const bytes = (index >> 2) - 4 * (index & 3);
  return bytes >= 4 ? -1 : (1 << (8 * Math.max(0, bytes))) - 1;
});
/** Without it, one caller could tell from a slot's timing what another's text is. */
const SEED = crypto.getRandomValues(new Int32Array(1))[0];

const mix = (hash: number, value: number): number => Math.imul(hash ^ (hash >>> 15) ^ value, 0x9e3779b1);

const hashOf = (first: number, second: number, third: number, tag: number): number =>
  mix(mix(mix(mix(SEED, tag), first), second), third);

/** The rest is read four bytes at a time, and its last four may overlap those before. */
function hashOfRest(view: DataView, start: number, end: number): number {
  let hash = SEED;
  for (let at = start + 8; at < end - 4; at += 4) hash = mix(hash, view.getInt32(at, true));
  return mix(hash, view.getInt32(end - 4, true));
}

/** Adds the ids of the text from `start` to `end`. It must not use the cache that calls it. */
export type MissEncoder = (start: number, end: number, kind: number, ids: IdList) => void;

export interface CacheLimits {
  /** A power of two. Each takes 64 bytes. */
  entries: number;
  /** Bytes for the texts and ids that don't fit in a slot. */
  pool: number;
  /** In bytes. A longer text is encoded each time. */
  longestText: number;
}

/** It starts afresh when it is full. */
export class IdCache {
  /** A text is found only by the owner that it was remembered for, which is a 16-bit number. */
  owner = 0;
  readonly #limits: CacheLimits;
  readonly #encode: MissEncoder;
  /** Open addressing. A free slot's tag is 0. */
  #slots = new Int32Array(SLOT * 1024);
  #shift = 22;
  #size = 0;
  #pool = new Int32Array(1024);
  #pooled = 0;

  constructor(limits: CacheLimits, encode: MissEncoder) {
    this.#limits = limits;
    this.#encode = encode;
  }

  /**
   * Adds the ids of a text that is not empty. `view` goes on for `INLINE_BYTES` after it. The same text may have other
   * ids under another `kind`, which is 0 or 1.
   */
  appendIds(view: DataView, start: number, end: number, kind: number, ids: IdList): void {
    const length = end - start;
    const isLong = length > INLINE_BYTES;
    const masks = 4 * (isLong ? INLINE_BYTES : length);
    const first = view.getInt32(start, true) & MASKS[masks];
    const second = view.getInt32(start + 4, true) & MASKS[masks + 1];
    const third = isLong ? hashOfRest(view, start, end) : view.getInt32(start + 8, true) & MASKS[masks + 2];
    const tag = (this.owner << 8) | (kind << 7) | (isLong ? INLINE_BYTES + 1 : length);
    const slots = this.#slots;
    let slot = SLOT * (hashOf(first, second, third, tag) >>> this.#shift);
    for (let probes = 0; slots[slot + TAG] !== 0; slot = (slot + SLOT) & (slots.length - 1)) {
      const differs = (slots[slot] ^ first) | (slots[slot + 1] ^ second) | (slots[slot + 2] ^ third);
      if ((differs | (slots[slot + TAG] ^ tag)) === 0 && (!isLong || this.#hasRest(slot, view, start, end))) {
        const count = slots[slot + COUNT];
        if (isLong || count > INLINE_IDS) ids.append(this.#pool, slots[slot + IDS], count);
        else {
          // Copying all three is quicker than a loop whose end the processor can't guess.
          const items = ids.reserve(INLINE_IDS);
          const at = ids.length;
          items[at] = slots[slot + IDS];
          items[at + 1] = slots[slot + IDS + 1];
          items[at + 2] = slots[slot + IDS + 2];
          ids.length = at + count;
        }
        return;
      }
      if (++probes === MOST_PROBES) break;
    }
    if (slots[slot + TAG] !== 0 || length > this.#limits.longestText) this.#encode(start, end, kind, ids);
    else {
      slots[slot] = first;
      slots[slot + 1] = second;
      slots[slot + 2] = third;
      this.#fill(slot, tag, view, start, end, ids);
    }
  }

  #hasRest(slot: number, view: DataView, start: number, end: number): boolean {
    const pool = this.#pool;
    let place = this.#slots[slot + REST];
    if (pool[place++] !== end - start) return false;
    for (let at = start + 8; at < end - 4; at += 4) if (pool[place++] !== view.getInt32(at, true)) return false;
    return pool[place] === view.getInt32(end - 4, true);
  }

  /** Gives the place of room for this many numbers in the pool. */
  #allocate(count: number): number {
    const place = this.#pooled;
    this.#pooled += count;
    if (this.#pooled > this.#pool.length) {
      const pool = new Int32Array(Math.max(this.#pooled, Math.min(4 * this.#pooled, this.#limits.pool / 4)));
      pool.set(this.#pool.subarray(0, place));
      this.#pool = pool;
    }
    return place;
  }

  #keepRest(view: DataView, start: number, end: number): number {
    const first = this.#allocate((end - start - 1) >> 2);
    const pool = this.#pool;
    let place = first;
    pool[place++] = end - start;
    for (let at = start + 8; at < end - 4; at += 4) pool[place++] = view.getInt32(at, true);
    pool[place] = view.getInt32(end - 4, true);
    return first;
  }

  /** Completes a slot that has its key. The text is kept first, since encoding may write over it. */
  #fill(slot: number, tag: number, view: DataView, start: number, end: number, ids: IdList): void {
    const slots = this.#slots;
    const isLong = end - start > INLINE_BYTES;
    if (isLong) slots[slot + REST] = this.#keepRest(view, start, end);
    const from = ids.length;
    this.#encode(start, end, (tag >> 7) & 1, ids);
    const count = ids.length - from;
    const isPooled = isLong || count > INLINE_IDS;
    const place = isPooled ? this.#allocate(count) : slot + IDS;
    const target = isPooled ? this.#pool : slots;
    if (isPooled) slots[slot + IDS] = place;
    const { items } = ids;
    for (let index = 0; index < count; index++) target[place + index] = items[from + index];
    slots[slot + COUNT] = count;
    slots[slot + TAG] = tag;
    const { entries, pool } = this.#limits;
    if (++this.#size === entries || 4 * this.#pooled > pool) this.clear();
    else if (2 * SLOT * this.#size > slots.length) this.#grow();
  }

  #grow(): void {
    const old = this.#slots;
    const bits = 4 * old.length > 2 * SLOT * this.#limits.entries ? 1 : 2;
    const slots = new Int32Array(old.length << bits);
    const shift = this.#shift - bits;
    for (let from = 0; from < old.length; from += SLOT) {
      if (old[from + TAG] === 0) continue;
      let slot = SLOT * (hashOf(old[from], old[from + 1], old[from + 2], old[from + TAG]) >>> shift);
      while (slots[slot + TAG] !== 0) slot = (slot + SLOT) & (slots.length - 1);
      for (let index = 0; index < SLOT; index++) slots[slot + index] = old[from + index];
    }
    this.#slots = slots;
    this.#shift = shift;
  }

  clear(): void {
    this.#slots.fill(0);
    this.#size = this.#pooled = 0;
  }
}
