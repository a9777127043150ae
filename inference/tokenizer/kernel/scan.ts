// Runs a scanner's table of states over UTF-8. split/scanner.ts fills in each entry that it finds missing.
import { byteAt, copyBytes, type Int, intAt, lesser, setByte, setInt } from "./heap.ts";
import { pointAt, sizeOfCharacter } from "./text.ts";

export const END_OF_TEXT = 0x110000;
export const COLUMN_COUNT = 256;
export const MAX_STATES = 512;
/** In bytes. */
export const ROW = 4 * COLUMN_COUNT;
/** Column 0 is that of characters with no class yet, and stays unknown. */
export const END_COLUMN = 1;
export const FIRST_STATE = ROW;

// A positive entry holds these flags, the next state's row, and the row to restart in if the scanner gets stuck.
export const CUTS = 1;
/** The threads that take this character may all fail, and then this is where to go back to. */
export const MARKS = 2;
export const ROW_MASK = (MAX_STATES - 1) * ROW;
export const RESTART_SHIFT = 9;
// The other entries:
export const UNKNOWN = 0;
export const STUCK = -1;
export const IN_GAP = -2;
export const FINISHED = -3;

// A scanner's memory starts with what it keeps between calls.
export const CURRENT_ROW = 0;
export const MARKED = 4;
/** The character whose entry is missing. */
export const WANTED = 8;
const MARKED_AT = 12;
const AT = 16;
const END = 20;
const UNREAD = 24;
const WRITTEN = 28;
/** 1 for an ASCII character that is known to leave a gap going on. */
const INERT = 64;
export const TABLE = INERT + 256;
/** The table's entries for ASCII by byte instead of by class, as far as they need no mark. */
const BY_BYTE = TABLE + MAX_STATES * ROW;
export const COLUMNS = BY_BYTE + MAX_STATES * ROW;
export const SCANNER_BYTES = COLUMNS + END_OF_TEXT;

export const PAUSED = -1;
export const NEEDS_ENTRY = -2;
const BLOCK_BYTES = 8192;

/**
 * Starts to split the `count` words of a text, whose ends are at `ends`, where there is a slot for each byte. They move
 * to the back, so that the finer ends overwrite none unread.
 */
export function startScan(scanner: Int, start: Int, end: Int, ends: Int, count: Int): Int {
  const unread = ends + 4 * (end - start - count);
  if (count > 1) copyBytes(unread, ends, 4 * count);
  setInt(scanner + END, intAt(ends));
  setInt(scanner + UNREAD, unread + 4);
  setInt(scanner + WRITTEN, ends);
  setInt(scanner + AT, start);
  setInt(scanner + CURRENT_ROW, FIRST_STATE);
  setInt(scanner + MARKED, 0);
  return scan(scanner, end, ends);
}

function skipGap(inert: Int, start: Int, end: Int): Int {
  let at = start;
  while (at < end && byteAt(inert + byteAt(at))) at++;
  return at;
}

/** Gives the number of words, or `PAUSED` or `NEEDS_ENTRY`, after which another call goes on. */
export function scan(scanner: Int, textEnd: Int, ends: Int): Int {
  const byByte = scanner + BY_BYTE;
  const columns = scanner + COLUMNS;
  let row = intAt(scanner + CURRENT_ROW);
  let at = intAt(scanner + AT);
  let end = intAt(scanner + END);
  let written = intAt(scanner + WRITTEN);
  let status = PAUSED;
  for (const pause = at + BLOCK_BYTES; at < pause; ) {
    for (const limit = lesser(end, pause); at < limit; at++) {
      const known = intAt(byByte + (byteAt(at) << 2) + row);
      if (known === UNKNOWN) break;
      setInt(written, at);
      written += (known & CUTS) << 2;
      row = known & ROW_MASK;
    }
    const code = at < end ? pointAt(at) : END_OF_TEXT;
    const next = at + sizeOfCharacter(byteAt(at));
    const entries = scanner + TABLE + row;
    const entry = intAt(entries + ((at < end ? byteAt(columns + code) : END_COLUMN) << 2));
    if (code >= 0x80 && (entry === row || entry === IN_GAP)) {
      // Most Asian scripts come in long runs of three bytes a character that leave the state as it is.
      for (at = next; at < end && byteAt(at) >> 4 === 0xe; at += 3) {
        const point = (byteAt(at) << 12) ^ (byteAt(at + 1) << 6) ^ byteAt(at + 2) ^ 0xe2080;
        if (intAt(entries + (byteAt(columns + point) << 2)) !== entry) break;
      }
    } else if (entry > 0) {
      if (entry & MARKS) {
        setInt(scanner + MARKED_AT, at);
        setInt(scanner + MARKED, entry);
      } else if (code < 0x80) setInt(byByte + (code << 2) + row, entry);
      setInt(written, at);
      written += (entry & CUTS) << 2;
      row = entry & ROW_MASK;
      at = next;
    } else if (entry === STUCK) {
      const marked = intAt(scanner + MARKED);
      written -= (marked & CUTS) << 2;
      row = (marked >> RESTART_SHIFT) & ROW_MASK;
      at = intAt(scanner + MARKED_AT);
    } else if (entry === IN_GAP) {
      setByte(scanner + INERT + code, 1);
      at = skipGap(scanner + INERT, next, end);
    } else if (entry === FINISHED) {
      setInt(written, end);
      written += 4;
      if (end === textEnd) return (written - ends) >> 2;
      const unread = intAt(scanner + UNREAD);
      end = intAt(unread);
      setInt(scanner + UNREAD, unread + 4);
      setInt(scanner + MARKED, 0);
      row = FIRST_STATE;
    } else {
      setInt(scanner + WANTED, code);
      status = NEEDS_ENTRY;
      break;
    }
  }
  setInt(scanner + CURRENT_ROW, row);
  setInt(scanner + AT, at);
  setInt(scanner + END, end);
  setInt(scanner + WRITTEN, written);
  return status;
}
