// The string methods that cut text apart or put it together.
import { fail } from "../errors.ts";
import { spend, spendItems } from "../limits.ts";
import type { Table } from "../signature.ts";
import { findLastText, findShortText, findText, haystack } from "../values/find-text.ts";
import { asIndex, type Str, tuple } from "../values/kinds.ts";
import { escapeHtml, Markup } from "../values/markup.ts";
import { iterate } from "../values/sequence.ts";
import {
  asString,
  characters,
  codePointAt,
  cut,
  glue,
  glueAll,
  isSpaceAt,
  readString,
  withoutMarkup,
} from "../values/text.ts";

/** Steps for each piece that a split makes. */
const PIECE_COST = 6;

/** Both halves of a surrogate pair get the same answer. */
function isAmong(set: string, text: string, offset: number): boolean {
  spend(set.length >> 2);
  const start = codePointAt(text, offset - 1) > 0xffff ? offset - 1 : offset;
  return set.includes(String.fromCodePoint(codePointAt(text, start)));
}

function stripEnds(value: Str, chars: unknown, left: boolean, right: boolean): Str {
  const set = chars === null ? null : readString(chars, 1);
  const text = readString(value);
  let start = 0;
  let end = text.length;
  while (left && start < end && (set === null ? isSpaceAt(text, start) : isAmong(set, text, start))) start++;
  while (right && start < end && (set === null ? isSpaceAt(text, end - 1) : isAmong(set, text, end - 1))) end--;
  if (end - start === text.length) return value;
  spend(text.length - end + start);
  return cut(value, start, end);
}

export const strip = (value: Str, chars: unknown): Str => stripEnds(value, chars, true, true);
export const lstrip = (value: Str, chars: unknown): Str => stripEnds(value, chars, true, false);
export const rstrip = (value: Str, chars: unknown): Str => stripEnds(value, chars, false, true);

function separatorOf(separator: unknown): string {
  return readString(separator, 1) || fail("The separator is empty");
}

function addPiece(pieces: Str[], value: Str, start: number, end: number): void {
  spend(PIECE_COST);
  pieces.push(cut(value, start, end));
}

function splitOnSpace(value: Str, most: number, backwards: boolean): Str[] {
  const text = readString(value);
  const pieces: Str[] = [];
  // `offset` counts from whichever end the split starts at.
  const blank = (offset: number): boolean => isSpaceAt(text, backwards ? text.length - 1 - offset : offset);
  spend(text.length >> 1);
  for (let offset = 0; ; ) {
    while (offset < text.length && blank(offset)) offset++;
    if (offset === text.length) return backwards ? pieces.reverse() : pieces;
    const start = offset;
    while (offset < text.length && (pieces.length === most || !blank(offset))) offset++;
    addPiece(pieces, value, backwards ? text.length - offset : start, backwards ? text.length - start : offset);
  }
}

export function split(value: Str, separator: unknown, maxSplit: unknown): Str[] {
  const most = asIndex(maxSplit, 2);
  return separator === null ? splitOnSpace(value, most, false) : splitBy(findText, value, separatorOf(separator), most);
}

/** `split` at a literal of 1 to ENGINE_NEEDLE units. */
export function splitAt(value: Str, needle: string, most: number): Str[] {
  return splitBy(findShortText, value, needle, most);
}

function splitBy(find: typeof findText, value: Str, needle: string, most: number): Str[] {
  const text = haystack(value);
  const pieces: Str[] = [];
  let start = 0;
  for (let at = find(text, needle); at >= 0 && pieces.length !== most; at = find(text, needle, start)) {
    addPiece(pieces, value, start, at);
    start = at + needle.length;
  }
  addPiece(pieces, value, start, text.length);
  spendItems(pieces.length, 0);
  return pieces;
}

export function rsplit(value: Str, separator: unknown, maxSplit: unknown): Str[] {
  const most = asIndex(maxSplit, 2);
  if (separator === null) return splitOnSpace(value, most, true);
  const needle = separatorOf(separator);
  const text = haystack(value);
  const pieces: Str[] = [];
  let end = text.length;
  while (pieces.length !== most) {
    const at = findLastText(text, needle, end);
    if (at < 0) break;
    addPiece(pieces, value, at + needle.length, end);
    end = at;
  }
  addPiece(pieces, value, 0, end);
  return pieces.reverse();
}

export function splitLines(value: Str, keepEnds: unknown): Str[] {
  const keep = asIndex(keepEnds) !== 0;
  const text = readString(value);
  const lines: Str[] = [];
  let start = 0;
  for (const { 0: ending, index } of text.matchAll(/\r\n|[\n-\r\x1c-\x1e\x85\u2028\u2029]/g)) {
    spend(PIECE_COST);
    addPiece(lines, value, start, keep ? index + ending.length : index);
    start = index + ending.length;
  }
  if (start < text.length) addPiece(lines, value, start, text.length);
  return lines;
}

function cutInThree(value: Str, start: number, end: number): unknown[] {
  return tuple([cut(value, 0, start), cut(value, start, end), cut(value, end)]);
}

export function partition(value: Str, separator: unknown): unknown[] {
  const needle = separatorOf(separator);
  const text = haystack(value);
  const at = findText(text, needle);
  return at < 0 ? cutInThree(value, text.length, text.length) : cutInThree(value, at, at + needle.length);
}

export function rpartition(value: Str, separator: unknown): unknown[] {
  const needle = separatorOf(separator);
  const at = findLastText(haystack(value), needle);
  return at < 0 ? cutInThree(value, 0, 0) : cutInThree(value, at, at + needle.length);
}

export function removePrefix(value: Str, prefix: unknown): Str {
  const needle = readString(prefix, 1);
  return readString(value).startsWith(needle) ? cut(value, needle.length) : value;
}

export function removeSuffix(value: Str, suffix: unknown): Str {
  const needle = readString(suffix, 1);
  const text = readString(value);
  return text.endsWith(needle) ? cut(value, 0, text.length - needle.length) : value;
}

/** Text that a method of `receiver` puts into its result: escaped for Markup, and required to be a string otherwise. */
function inserted(receiver: Str, value: unknown, operand: number): Str {
  if (receiver instanceof Markup) return escapeHtml(value);
  return withoutMarkup(asString(value, operand));
}

export function join(separator: Str, items: unknown): Str {
  const empty = readString(separator) ? cut(separator, 0, 0) : separator;
  const parts = iterate(items).map((item) => inserted(separator, item, -1));
  return glue(empty, glueAll(parts, separator));
}

export function replace(value: Str, old: unknown, replacement: unknown, count: unknown): Str {
  const between = inserted(value, replacement, 2);
  if (readString(old, 1)) return glueAll(split(value, old, count), between);
  const most = asIndex(count, 3);
  readString(value);
  const pieces = [cut(value, 0, 0), ...characters(value), cut(value, 0, 0)];
  return glueAll(
    most < 0 || most >= pieces.length ? pieces : [...pieces.slice(0, most), glueAll(pieces.slice(most))],
    between,
  );
}

export const SPLIT_METHODS: Table = {
  strip: { run: strip, params: [["chars", null]], positional: true, returns: "string" },
  lstrip: { run: lstrip, params: [["chars", null]], positional: true, returns: "string" },
  rstrip: { run: rstrip, params: [["chars", null]], positional: true, returns: "string" },
  split: {
    run: split,
    params: [
      ["sep", null],
      ["maxsplit", -1],
    ],
    returns: "list",
  },
  rsplit: {
    run: rsplit,
    params: [
      ["sep", null],
      ["maxsplit", -1],
    ],
    returns: "list",
  },
  splitlines: { run: splitLines, params: [["keepends", false]], returns: "list" },
  partition: { run: partition, params: ["sep"], positional: true, returns: "list" },
  rpartition: { run: rpartition, params: ["sep"], positional: true, returns: "list" },
  removeprefix: { run: removePrefix, params: ["prefix"], positional: true, returns: "string" },
  removesuffix: { run: removeSuffix, params: ["suffix"], positional: true, returns: "string" },
  join: { run: join, params: ["iterable"], positional: true, returns: "string" },
  replace: { run: replace, params: ["old", "new", ["count", -1]], positional: true, returns: "string" },
};
