// Remembers the ids of texts by their UTF-8 bytes, in two flat tables. Most words are answered by one slot, which holds
// both the word and its ids, so a hit reads one line of memory and makes no object.
import type { IdList } from "./id-list.ts";

/** A slot is three numbers of key, a tag, the number of ids, and then up to three ids. */
const SLOT = 8;
const TAG = 3;
const COUNT = 4;
const IDS = 5;
const INLINE_IDS = 3;
/** With this for its number of ids, a slot goes on with the ids' place in the pool, their number, and the text's place. */
const POOLED = -1;
const POOLED_COUNT = 6;
const REST = 7;
/** Texts are looked up this many at a time. Each has a key and a tag as a slot does, and then these. */
const BATCH = 64;
const HASH = 4;
const END = 5;
const FETCHED = 6;
/** A longer text's key is its first eight bytes and a hash of the rest, which is kept in the pool. */
export const INLINE_BYTES = 12;
const LONG = INLINE_BYTES + 1;
/** Texts that were made to collide are encoded again rather than searched for. */
const MOST_PROBES = 64;

/** For each length, the bits of the key's three numbers that a text of that length fills. */
const MASKS = Int32Array.from({ length: 4 * (LONG + 1) }, (_, index) => {
  const bytes = (index >> 2) - 4 * (index & 3);
  return bytes >= 4 ? -1 : (1 << (8 * Math.max(0, bytes))) - 1;
});
/** Without it, one caller could tell from a slot's timing what another's text is. */
const SEED = crypto.getRandomValues(new Int32Array(1))[0];

const mix = (hash: number, value: number): number => Math.imul(hash ^ (hash >>> 15) ^ value, 0x9e3779b1);

const hashOf = (first: number, second: number, third: number, tag: number): number =>
  mix(mix(mix(mix(SEED, tag), first), second), third);

const differs = (slots: Int32Array, slot: number, keys: Int32Array, key: number): number =>
  (slots[slot] ^ keys[key]) |
  (slots[slot + 1] ^ keys[key + 1]) |
  (slots[slot + 2] ^ keys[key + 2]) |
  (slots[slot + TAG] ^ keys[key + TAG]);

const slotOf = (hash: number, shift: number): number => Math.imul(SLOT, hash >>> shift);

const kindOf = (tag: number): number => (tag >> 7) & 1;

/** The rest is read four bytes at a time, and its last four may overlap those before. */
function hashOfRest(view: DataView, start: number, end: number): number {
  let hash = SEED;
  for (let at = start + 8; at < end - 4; at += 4) hash = mix(hash, view.getInt32(at, true));
  return mix(hash, view.getInt32(end - 4, true));
}

/** Adds the ids of the text from `start` to `end`. It must not use the cache that calls it. */
export type MissEncoder = (start: number, end: number, kind: number, ids: IdList) => void;

export interface CacheLimits {
  /** Bytes for the slots, a power of two. Each takes 32, and up to three in four are used. */
  slots: number;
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
  readonly #keys = new Int32Array(SLOT * BATCH);
  #shift = 22;
  #size = 0;
  #pool = new Int32Array(1024);
  #pooled = 0;

  constructor(limits: CacheLimits, encode: MissEncoder) {
    this.#limits = limits;
    this.#encode = encode;
  }

  /**
   * Adds the ids of texts that follow one another from `start`, and end at `ends[from..to)`. None is empty, and `view`
   * goes on for `INLINE_BYTES` after them. The same text may have other ids under another `kind`, which is 0 or 1.
   */
  appendIds(
    view: DataView,
    start: number,
    ends: Int32Array,
    from: number,
    to: number,
    kind: number,
    ids: IdList,
  ): void {
    for (let index = from; index < to; index += BATCH) {
      const count = Math.min(BATCH, to - index);
      const at = index === from ? start : ends[index - 1];
      this.#readKeys(view, at, ends, index, count, kind);
      this.#prefetch(count);
      for (
        let key = this.#appendHits(0, count, ids);
        key < SLOT * count;
        key = this.#appendHits(key + SLOT, count, ids)
      )
        this.#appendOther(view, key ? this.#keys[key - SLOT + END] : at, key, ids);
    }
  }

  #readKeys(view: DataView, first: number, ends: Int32Array, from: number, count: number, kind: number): void {
    const keys = this.#keys;
    const owned = (this.owner << 8) | (kind << 7);
    for (let index = 0, start = first; index < count; index++) {
      const end = ends[from + index];
      const length = Math.min(end - start, LONG);
      const key = SLOT * index;
      const one = view.getInt32(start, true) & MASKS[4 * length];
      const two = view.getInt32(start + 4, true) & MASKS[4 * length + 1];
      const three =
        length === LONG ? hashOfRest(view, start, end) : view.getInt32(start + 8, true) & MASKS[4 * length + 2];
      keys[key] = one;
      keys[key + 1] = two;
      keys[key + 2] = three;
      keys[key + TAG] = owned | length;
      keys[key + HASH] = hashOf(one, two, three, owned | length);
      keys[key + END] = end;
      start = end;
    }
  }

  /** Reads each key's slot with no branch between them, so that the processor waits for all their memory at once. */
  #prefetch(count: number): void {
    const keys = this.#keys;
    const slots = this.#slots;
    const shift = this.#shift;
    for (let key = 0; key < SLOT * count; key += SLOT)
      keys[key + FETCHED] = slots[slotOf(keys[key + HASH], shift) + TAG];
  }

  /** Goes on until a key's first slot doesn't hold its ids, and gives that key. */
  #appendHits(from: number, count: number, ids: IdList): number {
    const keys = this.#keys;
    const slots = this.#slots;
    const shift = this.#shift;
    const items = ids.reserve(INLINE_IDS * BATCH);
    let at = ids.length;
    let key = from;
    for (; key < SLOT * count; key += SLOT) {
      const slot = slotOf(keys[key + HASH], shift);
      const size = slots[slot + COUNT];
      if (differs(slots, slot, keys, key) || size === POOLED) break;
      // Copying all three is quicker than a loop whose end the processor can't guess.
      items[at] = slots[slot + IDS];
      items[at + 1] = slots[slot + IDS + 1];
      items[at + 2] = slots[slot + IDS + 2];
      at += size;
    }
    ids.length = at;
    return key;
  }

  /** For a text that is in a later slot than its first, or in the pool, or not here at all. */
  #appendOther(view: DataView, start: number, key: number, ids: IdList): void {
    const keys = this.#keys;
    const slots = this.#slots;
    const end = keys[key + END];
    let slot = slotOf(keys[key + HASH], this.#shift);
    for (let probes = 0; slots[slot + TAG] !== 0 && probes < MOST_PROBES; probes++) {
      if (!differs(slots, slot, keys, key) && (end - start < LONG || this.#hasRest(slot, view, start, end))) {
        if (slots[slot + COUNT] === POOLED) ids.append(this.#pool, slots[slot + IDS], slots[slot + POOLED_COUNT]);
        else ids.append(slots, slot + IDS, slots[slot + COUNT]);
        return;
      }
      slot = (slot + SLOT) & (slots.length - 1);
    }
    const tag = keys[key + TAG];
    if (slots[slot + TAG] !== 0 || end - start > this.#limits.longestText) this.#encode(start, end, kindOf(tag), ids);
    else {
      for (let index = 0; index < TAG; index++) slots[slot + index] = keys[key + index];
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
      // The system gives memory only to the pages that get written.
      const pool = new Int32Array(Math.max(this.#pooled, Math.min(64 * this.#pooled, this.#limits.pool / 4)));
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
    this.#encode(start, end, kindOf(tag), ids);
    const count = ids.length - from;
    const isPooled = isLong || count > INLINE_IDS;
    const place = isPooled ? this.#allocate(count) : slot + IDS;
    const target = isPooled ? this.#pool : slots;
    if (isPooled) {
      slots[slot + IDS] = place;
      slots[slot + POOLED_COUNT] = count;
    }
    const { items } = ids;
    for (let index = 0; index < count; index++) target[place + index] = items[from + index];
    slots[slot + COUNT] = isPooled ? POOLED : count;
    slots[slot + TAG] = tag;
    const isLargest = 4 * slots.length >= this.#limits.slots;
    const load = (SLOT * ++this.#size) / slots.length;
    if (load > 0.75 || 4 * this.#pooled > this.#limits.pool) this.clear();
    else if (load > 0.5 && !isLargest) this.#grow();
  }

  #grow(): void {
    const old = this.#slots;
    const bits = 16 * old.length > this.#limits.slots ? 1 : 2;
    // A new page that is read before it is written costs the system two faults.
    const slots = new Int32Array(old.length << bits).fill(0);
    const shift = this.#shift - bits;
    for (let from = 0; from < old.length; from += SLOT) {
      if (old[from + TAG] === 0) continue;
      let slot = slotOf(hashOf(old[from], old[from + 1], old[from + 2], old[from + TAG]), shift);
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
