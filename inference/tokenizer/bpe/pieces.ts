// Cuts a word wherever no merge can cross. The first merge across a place joins a token that ends there to one that
// starts there, so a place is safe if no merge has such an end and such a start. The pieces merge to the word's own
// ids, and they recur far more often than a clause of Chinese, or a whole section in a SentencePiece-style vocabulary.
import { byteOfLetter, LETTER_UNITS } from "../byte-letters.ts";
import type { ByteSplitter } from "../split/splitter.ts";
import { pointAt, sizeOfCharacter } from "../utf8.ts";
import { NONE } from "./spelling-map.ts";
import type { BpeTables } from "./tables.ts";

const BITS = 21;

/** A set of pairs of numbers. It may claim a pair that it was not given, which only costs a cut. */
class Pairs {
  readonly #bits = new Int32Array(1 << (BITS - 5));

  #placeOf(tail: number, head: number): number {
    return Math.imul(Math.imul(tail, 0x85ebca6b) ^ head, 0x9e3779b1) >>> (32 - BITS);
  }

  add(tail: number, head: number): void {
    const place = this.#placeOf(tail, head);
    this.#bits[place >> 5] |= 1 << place;
  }

  has(tail: number, head: number): boolean {
    const place = this.#placeOf(tail, head);
    return (this.#bits[place >> 5] & (1 << place)) !== 0;
  }
}

/** Gives a number for the start or the end of a token, or `NONE` if no cut is ever made at such a one. */
type Edge = (units: Uint16Array, start: number, end: number) => number;

/** Calls `visit` with the two edges that each merge joins. False if an id has two spellings or none, which proves nothing. */
function forEachJoin(
  tables: BpeTables,
  tailOf: Edge,
  headOf: Edge,
  visit: (tail: number, head: number) => void,
): boolean {
  const { ids, triples } = tables;
  const size = ids.highestValue + 1;
  const [tails, heads, isSeen] = [new Int32Array(size), new Int32Array(size), new Uint8Array(size)];
  let isSound = true;
  ids.forEachKey((id, units, start, end) => {
    if (isSeen[id] || start === end) isSound = false;
    isSeen[id] = 1;
    tails[id] = tailOf(units, start, end);
    heads[id] = headOf(units, start, end);
  });
  for (let at = 0; at < triples.length; at += 3) {
    const head = heads[triples[at + 1]];
    if (head !== NONE && tails[triples[at]] !== NONE) visit(tails[triples[at]], head);
  }
  return isSound;
}

/** For a vocabulary of characters. It cuts only between two that have tokens of their own. */
export function characterPieces(tables: BpeTables, unitIds: Int32Array, space: number): ByteSplitter | undefined {
  const joins = new Pairs();
  const isSound = forEachJoin(
    tables,
    (units, _, end) => units[end - 1],
    (units, start) => units[start],
    (tail, head) => joins.add(tail, head),
  );
  if (!isSound) return undefined;
  const cutsBetween = (before: number, after: number): number => {
    const tail = before === 0x20 ? space : before;
    const head = after === 0x20 ? space : after;
    return (tail | head) > 0xffff || unitIds[tail] === NONE || unitIds[head] === NONE || joins.has(tail, head) ? 0 : 1;
  };
  const asciiCuts = new Uint8Array(1 << 14).map((_, pair) => cutsBetween(pair >> 7, pair & 0x7f));
  return {
    split(bytes, start, end, ends) {
      let count = 0;
      let before = bytes[start] < 0x80 ? bytes[start] : pointAt(bytes, start);
      for (let at = start + sizeOfCharacter(bytes[start]); at < end; ) {
        const lead = bytes[at];
        ends[count] = at;
        if ((lead | before) < 0x80) {
          count += asciiCuts[(before << 7) | lead];
          before = lead;
          at++;
        } else {
          const point = lead < 0x80 ? lead : pointAt(bytes, at);
          count += cutsBetween(before, point);
          before = point;
          at += sizeOfCharacter(lead);
        }
      }
      ends[count] = end;
      return count + 1;
    },
  };
}

const isLeadOfThree = (byte: number): boolean => (byte & 0xf0) === 0xe0;
const isTrailing = (byte: number): boolean => (byte & 0xc0) === 0x80;
const sizeOfEdge = (edge: number): number => (edge > 0xffff ? 3 : edge > 0xff ? 2 : 1);

function packed(units: Uint16Array, start: number, end: number): number {
  let edge = 0;
  for (let index = start; index < end; index++) edge = (edge << 8) | (byteOfLetter(units[index]) & 0xff);
  return edge;
}

/**
 * For a vocabulary of bytes. It cuts only between two characters of three bytes, as those of Chinese and Japanese are.
 * An edge is a token's last or first three bytes, or all of a shorter one, which is a part of a character.
 */
export function bytePieces(tables: BpeTables, unitIds: Int32Array): ByteSplitter | undefined {
  if (LETTER_UNITS.some((unit, byte) => (isLeadOfThree(byte) || isTrailing(byte)) && unitIds[unit] === NONE)) return;
  const joins = new Pairs();
  /** By the two bytes that meet, a bit for each pair of sizes that a merge's edges have there. */
  const sizes = new Uint16Array(1 << 10);
  const meetingOf = (last: number, first: number): number => ((last & 0x3f) << 4) | (first & 0xf);
  const isSound = forEachJoin(
    tables,
    (units, start, end) =>
      isTrailing(byteOfLetter(units[end - 1])) ? packed(units, Math.max(start, end - 3), end) : NONE,
    (units, start, end) =>
      isLeadOfThree(byteOfLetter(units[start])) ? packed(units, start, Math.min(end, start + 3)) : NONE,
    (tail, head) => {
      const headSize = sizeOfEdge(head);
      joins.add(tail, head);
      sizes[meetingOf(tail, head >> (8 * headSize - 8))] |= 1 << (4 * (sizeOfEdge(tail) - 1) + headSize - 1);
    },
  );
  if (!isSound) return undefined;
  function mayJoin(before: number, after: number): boolean {
    for (let left = sizes[meetingOf(before, after >> 16)]; left; left &= left - 1) {
      const bit = 31 - Math.clz32(left & -left);
      if (joins.has(before & ((0x100 << (8 * (bit >> 2))) - 1), after >> (16 - 8 * (bit & 3)))) return true;
    }
    return false;
  }
  return {
    split(bytes, start, end, ends) {
      let count = 0;
      let before = 0;
      for (let at = start; at < end; ) {
        const character = isLeadOfThree(bytes[at]) ? (bytes[at] << 16) | (bytes[at + 1] << 8) | bytes[at + 2] : 0;
        if (before && character && !mayJoin(before, character)) ends[count++] = at;
        before = character;
        at += character ? 3 : 1;
      }
      ends[count] = end;
      return count + 1;
    },
  };
}
