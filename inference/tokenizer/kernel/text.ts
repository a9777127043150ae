// Reads UTF-8, and looks it up as the vocabulary spells it.
import { byteAt, type Int, intAt, multiply, setUnit, unitAt } from "./heap.ts";
import { IS_BYTE_LEVEL, LETTERS, NONE, SPACE_AS, SPELLING, TOKEN_MASK, TOKEN_RECORDS, TOKEN_SLOTS } from "./layout.ts";

/** @inline */
export function sizeOfCharacter(lead: Int): Int {
  return lead < 0x80 ? 1 : lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
}

/** @inline */
export function pointAt(at: Int): Int {
  const lead = byteAt(at);
  if (lead < 0x80) return lead;
  const two = (lead << 6) ^ byteAt(at + 1);
  if (lead < 0xe0) return two ^ 0x3080;
  const three = (two << 6) ^ byteAt(at + 2);
  return lead < 0xf0 ? three ^ 0xe2080 : (three << 6) ^ byteAt(at + 3) ^ 0x3c82080;
}

/** Writes a range of text to `to` in the vocabulary's UTF-16 units, and gives their number. */
export function spell(start: Int, end: Int, to: Int): Int {
  if (intAt(IS_BYTE_LEVEL)) {
    for (let at = start; at < end; at++) setUnit(to + 2 * (at - start), unitAt(LETTERS + 2 * byteAt(at)));
    return end - start;
  }
  let length = 0;
  for (let at = start; at < end; at += sizeOfCharacter(byteAt(at))) {
    const point = pointAt(at);
    if (point > 0xffff) setUnit(to + 2 * length++, 0xd7c0 + (point >> 10));
    setUnit(to + 2 * length++, point > 0xffff ? 0xdc00 | (point & 0x3ff) : point === 0x20 ? intAt(SPACE_AS) : point);
  }
  return length;
}

export function twoUnitsAt(at: Int): Int {
  return unitAt(at) | (unitAt(at + 2) << 16);
}

/** `SpellingMap.find` for the units at `SPELLING`. */
export function tokenSpelled(length: Int): Int {
  let hash = -0x7ee3623b;
  for (let index = 0; index < length; index++) hash = multiply(hash ^ unitAt(SPELLING + 2 * index), 0x01000193);
  hash ^= hash >>> 15;
  const slots = intAt(TOKEN_SLOTS);
  const mask = intAt(TOKEN_MASK);
  let slot = (hash << 3) & mask;
  for (; intAt(slots + slot + 4); slot = (slot + 8) & mask) {
    const key = intAt(TOKEN_RECORDS) + 2 * intAt(slots + slot + 4);
    if (intAt(slots + slot) !== hash || twoUnitsAt(key - 4) !== length) continue;
    let index = 0;
    while (index < length && unitAt(key + 2 * index) === unitAt(SPELLING + 2 * index)) index++;
    if (index === length) return twoUnitsAt(key - 8);
  }
  return NONE;
}
