// Remembers the ids of texts by their UTF-8 bytes. Most words are answered by one slot, which holds both the word and
// its ids, so a hit reads one line of memory. A cache starts afresh when it is full.
import { copyBytes, fourBytesAt, type Int, intAt, leadingZeros, lesser, multiply, setInt, zeroBytes } from "./heap.ts";
import { LONE_KEY, MASKS, SEED } from "./layout.ts";

// A cache is a header, its slots, and a pool for the texts and ids that don't fit in a slot.
const SLOT_BYTES = 0;
const POOL_BYTES = 4;
const SHIFT = 8;
const SIZE = 12;
const POOLED = 16;
export const CACHE_HEADER = 64;

/** A slot is three numbers of key, a tag that is 0 if it is free, the number of ids, and up to three ids. */
export const SLOT = 32;
export const TAG = 12;
/** Its bits are flipped if the ids are in the pool, and then their address is at `IDS`. */
export const COUNT = 16;
export const IDS = 20;
const REST = 28;
/** A key starts as a slot does, and goes on with these. */
const HASH = 16;
export const START = 20;
export const END = 24;
export const FETCHED = 28;
/** A longer text's key is its first eight bytes and a hash of the rest, which is kept in the pool. */
export const INLINE_BYTES = 12;
const LONG = INLINE_BYTES + 1;
/** A tag is the text's length, this bit, and its owner from the next bit on. The bit lets a text have other ids. */
export const KIND = 128;
/** Texts that were made to collide are encoded again rather than searched for. */
const MOST_PROBES = 64;

/** `slotBytes` is a power of two. */
export function openCache(cache: Int, slotBytes: Int, poolBytes: Int): void {
  setInt(cache + SLOT_BYTES, slotBytes);
  setInt(cache + POOL_BYTES, poolBytes);
  setInt(cache + SHIFT, leadingZeros(slotBytes) + 6);
  // For each length, the bits of the key's three numbers that a text of that length fills.
  for (let index = 0; index < 4 * (LONG + 1); index++) {
    const bytes = (index >> 2) - 4 * (index & 3);
    setInt(MASKS + 4 * index, bytes >= 4 ? -1 : bytes > 0 ? (1 << (8 * bytes)) - 1 : 0);
  }
  // A new page that is read before it is written costs the system two faults.
  clearCache(cache);
}

export function clearCache(cache: Int): void {
  zeroBytes(cache + SIZE, CACHE_HEADER - SIZE + intAt(cache + SLOT_BYTES));
}

function mix(hash: Int, value: Int): Int {
  return multiply(hash ^ (hash >>> 15) ^ value, -0x61c8864f);
}

/** The rest is read four bytes at a time, and its last four may overlap those before. */
function hashOfRest(start: Int, end: Int): Int {
  let hash = intAt(SEED);
  for (let at = start + 8; at < end - 4; at += 4) hash = mix(hash, fourBytesAt(at));
  return mix(hash, fourBytesAt(end - 4));
}

/** The text is not empty, and memory goes on for `INLINE_BYTES` after it. @inline */
export function readKey(key: Int, start: Int, end: Int, owned: Int): void {
  const length = lesser(end - start, LONG);
  const masks = MASKS + 16 * length;
  const one = fourBytesAt(start) & intAt(masks);
  const two = fourBytesAt(start + 4) & intAt(masks + 4);
  const three = length === LONG ? hashOfRest(start, end) : fourBytesAt(start + 8) & intAt(masks + 8);
  setInt(key, one);
  setInt(key + 4, two);
  setInt(key + 8, three);
  setInt(key + TAG, owned | length);
  setInt(key + HASH, mix(mix(mix(mix(intAt(SEED), owned | length), one), two), three));
  setInt(key + START, start);
  setInt(key + END, end);
}

/** @inline */
export function firstSlotOf(cache: Int, key: Int): Int {
  return cache + CACHE_HEADER + SLOT * (intAt(key + HASH) >>> intAt(cache + SHIFT));
}

/** @inline */
export function differs(slot: Int, key: Int): Int {
  const start = (intAt(slot) ^ intAt(key)) | (intAt(slot + 4) ^ intAt(key + 4));
  return start | (intAt(slot + 8) ^ intAt(key + 8)) | (intAt(slot + TAG) ^ intAt(key + TAG));
}

function hasRest(slot: Int, start: Int, end: Int): boolean {
  const rest = intAt(slot + REST);
  if (intAt(rest) !== end - start) return false;
  for (let at = 8; at < end - start - 4; at += 4) if (intAt(rest + at - 4) !== fourBytesAt(start + at)) return false;
  return fourBytesAt(rest + end - start - 8) === fourBytesAt(end - 4);
}

/** The slot that has this key, or the free one where it belongs, or 0. */
function slotOf(cache: Int, key: Int): Int {
  const start = intAt(key + START);
  const end = intAt(key + END);
  let slot = firstSlotOf(cache, key);
  for (let probes = 0; probes < MOST_PROBES; probes++) {
    if (!intAt(slot + TAG) || (!differs(slot, key) && (end - start < LONG || hasRest(slot, start, end)))) return slot;
    slot += SLOT;
    if (slot === cache + CACHE_HEADER + intAt(cache + SLOT_BYTES)) slot = cache + CACHE_HEADER;
  }
  return 0;
}

/** The slot that has this key, or 0. */
export function find(cache: Int, key: Int): Int {
  const slot = slotOf(cache, key);
  return slot && intAt(slot + TAG) ? slot : 0;
}

function allocate(cache: Int, size: Int): Int {
  const used = intAt(cache + POOLED);
  setInt(cache + POOLED, used + ((size + 3) & ~3));
  return cache + CACHE_HEADER + intAt(cache + SLOT_BYTES) + used;
}

/** For a key that the cache lacks. Gives the address where the caller must write the ids, or 0 if they aren't kept. */
export function admit(cache: Int, key: Int, count: Int): Int {
  const start = intAt(key + START);
  const length = intAt(key + END) - start;
  const room = intAt(cache + POOL_BYTES) - length - 4 * count;
  if (room < 0) return 0;
  if (intAt(cache + POOLED) > room || 4 * SLOT * intAt(cache + SIZE) > 3 * intAt(cache + SLOT_BYTES)) clearCache(cache);
  const slot = slotOf(cache, key);
  if (!slot) return 0;
  setInt(cache + SIZE, intAt(cache + SIZE) + 1);
  for (let at = 0; at <= TAG; at += 4) setInt(slot + at, intAt(key + at));
  if (length >= LONG) {
    const rest = allocate(cache, length - 4);
    setInt(slot + REST, rest);
    setInt(rest, length);
    copyBytes(rest + 4, start + 8, length - 8);
  }
  const isInline = count <= (length < LONG ? 3 : 2);
  setInt(slot + COUNT, isInline ? count : ~count);
  if (!isInline) setInt(slot + IDS, allocate(cache, 4 * count));
  return idsIn(slot);
}

export function idsIn(slot: Int): Int {
  return intAt(slot + COUNT) < 0 ? intAt(slot + IDS) : slot + IDS;
}

export function countIn(slot: Int): Int {
  const count = intAt(slot + COUNT);
  return count ^ (count >> 31);
}

/** `find` for one text, whose key stays at `LONE_KEY`. */
export function findText(cache: Int, start: Int, end: Int, owned: Int): Int {
  readKey(LONE_KEY, start, end, owned);
  return find(cache, LONE_KEY);
}
