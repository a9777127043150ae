// Cuts a word wherever no merge can cross. The first merge across a place joins a token that ends there to one that
// starts there, so a place is safe if no merge has such an end and such a start. The pieces merge to the word's own
// ids, and they recur far more often than a clause of Chinese, or a whole section in a SentencePiece-style vocabulary.
//
// A vocabulary of characters is cut only between two that have tokens of their own, and an edge is a token's last or
// first unit. A vocabulary of bytes is cut only between two characters of three bytes, as those of Chinese and Japanese
// are, and an edge is a token's last or first three bytes, or all of a shorter one, which is a part of a character.
import { byteAt, type Int, intAt, leadingZeros, lesser, setByte, setInt, setUnit, unitAt } from "./heap.ts";
import {
  ASCII_CUTS,
  CAN_CUT,
  IS_BYTE_LEVEL,
  JOINS,
  LETTERS,
  MEETINGS,
  NONE,
  SPACE_AS,
  SPELLING,
  TRIPLES,
  UNIT_IDS,
} from "./layout.ts";
import { hashOfPair } from "./merge.ts";
import { pointAt, sizeOfCharacter, twoUnitsAt } from "./text.ts";

/** While the joins are gathered, each id has its tail, its head, and whether it was seen. */
export const EDGES = 12;
/** Every letter of a byte is below this. */
const LETTER_LIMIT = 512;

/** The set may claim a pair that it was not given, which only costs a cut. */
function isJoined(tail: Int, head: Int): Int {
  const place = hashOfPair(tail, head) >>> 11;
  return (byteAt(JOINS + (place >> 3)) >> (place & 7)) & 1;
}

function isLeadOfThree(byte: Int): boolean {
  return (byte & 0xf0) === 0xe0;
}

function isTrailing(byte: Int): boolean {
  return (byte & 0xc0) === 0x80;
}

function sizeOfEdge(edge: Int): Int {
  return edge > 0xffff ? 3 : edge > 0xff ? 2 : 1;
}

/** By the two bytes that meet, a bit for each pair of sizes that a merge's edges have there. */
function meetingOf(last: Int, first: Int): Int {
  return MEETINGS + 2 * (((last & 0x3f) << 4) | (first & 0xf));
}

/** `startCuts` leaves each letter's byte at `SPELLING`. */
function byteOfLetterAt(at: Int): Int {
  return unitAt(at) < LETTER_LIMIT ? byteAt(SPELLING + unitAt(at)) : 0xff;
}

function packed(start: Int, end: Int): Int {
  let edge = 0;
  for (let at = start; at < end; at += 2) edge = (edge << 8) | byteOfLetterAt(at);
  return edge;
}

export function startCuts(): void {
  setInt(CAN_CUT, 1);
  if (!intAt(IS_BYTE_LEVEL)) return;
  for (let unit = 0; unit < LETTER_LIMIT; unit++) setByte(SPELLING + unit, 0xff);
  for (let byte = 0; byte < 256; byte++) {
    const letter = unitAt(LETTERS + 2 * byte);
    setByte(SPELLING + letter, byte);
    if ((isLeadOfThree(byte) || isTrailing(byte)) && intAt(UNIT_IDS + 4 * letter) === NONE) setInt(CAN_CUT, 0);
  }
}

/** Reads up to `count` records of a `SpellingMap`, and gives the next. An id with two spellings or none proves nothing. */
export function readEdges(records: Int, limit: Int, count: Int, edges: Int): Int {
  let record = records;
  for (let left = count; left && record < limit; left--) {
    const own = edges + EDGES * twoUnitsAt(record);
    const start = record + 8;
    const end = start + 2 * twoUnitsAt(record + 4);
    if (twoUnitsAt(record) < 0 || intAt(own + 8) || start === end) {
      setInt(CAN_CUT, 0);
      return limit;
    }
    setInt(own + 8, 1);
    if (intAt(IS_BYTE_LEVEL)) {
      const size = lesser(end - start, 6);
      setInt(own, isTrailing(byteOfLetterAt(end - 2)) ? packed(end - size, end) : NONE);
      setInt(own + 4, isLeadOfThree(byteOfLetterAt(start)) ? packed(start, start + size) : NONE);
    } else {
      setInt(own, unitAt(end - 2));
      setInt(own + 4, unitAt(start));
    }
    record = end;
  }
  return record;
}

export function addJoins(from: Int, to: Int, edges: Int): void {
  for (let triple = intAt(TRIPLES) + 12 * from; triple < intAt(TRIPLES) + 12 * to; triple += 12) {
    const tail = intAt(edges + EDGES * intAt(triple));
    const head = intAt(edges + EDGES * intAt(triple + 4) + 4);
    if (tail === NONE || head === NONE) continue;
    const place = hashOfPair(tail, head) >>> 11;
    setByte(JOINS + (place >> 3), byteAt(JOINS + (place >> 3)) | (1 << (place & 7)));
    const meeting = meetingOf(tail, head >> (8 * sizeOfEdge(head) - 8));
    setUnit(meeting, unitAt(meeting) | (1 << (4 * (sizeOfEdge(tail) - 1) + sizeOfEdge(head) - 1)));
  }
}

function cutsBetween(before: Int, after: Int): Int {
  const tail = before === 0x20 ? intAt(SPACE_AS) : before;
  const head = after === 0x20 ? intAt(SPACE_AS) : after;
  if ((tail | head) > 0xffff || intAt(UNIT_IDS + 4 * tail) === NONE || intAt(UNIT_IDS + 4 * head) === NONE) return 0;
  return isJoined(tail, head) ^ 1;
}

export function finishCuts(): void {
  for (let pair = 0; pair < 1 << 14; pair++) setByte(ASCII_CUTS + pair, cutsBetween(pair >> 7, pair & 0x7f));
}

function endOfCharacters(start: Int, end: Int): Int {
  let before = pointAt(start);
  let at = start + sizeOfCharacter(byteAt(start));
  while (at < end) {
    const lead = byteAt(at);
    if ((lead | before) < 0x80) {
      if (byteAt(ASCII_CUTS + ((before << 7) | lead))) break;
      before = lead;
      at++;
    } else {
      const point = pointAt(at);
      if (cutsBetween(before, point)) break;
      before = point;
      at += sizeOfCharacter(lead);
    }
  }
  return at;
}

function mayJoin(before: Int, after: Int): boolean {
  for (let left = unitAt(meetingOf(before, after >> 16)); left; left &= left - 1) {
    const bit = 31 - leadingZeros(left & -left);
    if (isJoined(before & ((0x100 << (8 * (bit >> 2))) - 1), after >> (16 - 8 * (bit & 3)))) return true;
  }
  return false;
}

function endOfBytes(start: Int, end: Int): Int {
  let before = 0;
  let at = start;
  while (at < end) {
    const character = isLeadOfThree(byteAt(at)) ? (byteAt(at) << 16) | (byteAt(at + 1) << 8) | byteAt(at + 2) : 0;
    if (before && character && !mayJoin(before, character)) break;
    before = character;
    at += character ? 3 : 1;
  }
  return at;
}

/** Where the piece of a word that starts at `start` ends. */
export function endOfPiece(start: Int, end: Int): Int {
  if (!intAt(CAN_CUT)) return end;
  return intAt(IS_BYTE_LEVEL) ? endOfBytes(start, end) : endOfCharacters(start, end);
}
