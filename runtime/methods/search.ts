// The methods that look for something in a string, and their namesakes on lists.
import { fail } from "../errors.ts";
import { descend } from "../limits.ts";
import type { Table } from "../signature.ts";
import { equalWithin } from "../values/compare.ts";
import { findLastText, findText, haystack } from "../values/find-text.ts";
import { asIndex, isString, isTuple, reject, type Str } from "../values/kinds.ts";
import { hasMethod } from "../values/lookup.ts";
import { iterate } from "../values/sequence.ts";
import { countPoints, offsetOf, readString } from "../values/text.ts";
import { split } from "./split.ts";

/** The optional `start` and `end` of a search, as indices. */
function bounds(size: number, start: unknown, end: unknown): [from: number, to: number] {
  const resolveBound = (bound: unknown, fallback: number): number => {
    const index = bound === null ? fallback : asIndex(bound, -1);
    return index < 0 ? Math.max(index + size, 0) : index;
  };
  return [resolveBound(start, 0), Math.min(resolveBound(end, size), size)];
}

/** The part of `text` to search, or undefined if it ends before it starts. */
function windowOf(text: string, start: unknown, end: unknown): string | undefined {
  if (start === null && end === null) return text;
  const [from, to] = bounds(countPoints(text), start, end);
  return from > to ? undefined : text.slice(offsetOf(text, from), offsetOf(text, to));
}

function hasAffix(value: Str, affix: unknown, start: unknown, end: unknown, atEnd: boolean): boolean {
  const text = windowOf(readString(value), start, end);
  const matches = (one: unknown): boolean => {
    const wanted = readString(one, 1);
    return text !== undefined && (atEnd ? text.endsWith(wanted) : text.startsWith(wanted));
  };
  return isTuple(affix) ? affix.some((one) => descend(0) && matches(one)) : matches(affix);
}

export function startsWith(value: Str, prefix: unknown, start: unknown, end: unknown): boolean {
  return hasAffix(value, prefix, start, end, false);
}

export function endsWith(value: Str, suffix: unknown, start: unknown, end: unknown): boolean {
  return hasAffix(value, suffix, start, end, true);
}

/** `startswith` and `endswith` of one literal. */
export const hasPrefix = (value: Str, prefix: string): boolean => readString(value).startsWith(prefix);
export const hasSuffix = (value: Str, suffix: string): boolean => readString(value).endsWith(suffix);

function search(value: unknown, sub: unknown, start: unknown, end: unknown, backwards: boolean): number {
  const needle = readString(sub, 1);
  const whole = haystack(value);
  const text = windowOf(whole, start, end);
  const at = text === undefined ? -1 : (backwards ? findLastText : findText)(text, needle);
  return at < 0 ? -1 : bounds(countPoints(whole), start, end)[0] + countPoints((text as string).slice(0, at));
}

export function find(value: Str, sub: unknown, start: unknown, end: unknown): number {
  return search(value, sub, start, end, false);
}

export function rfind(value: Str, sub: unknown, start: unknown, end: unknown): number {
  return search(value, sub, start, end, true);
}

function found(index: number): number {
  return index < 0 ? fail("index() didn't find the value") : index;
}

function itemsOf(value: unknown): readonly unknown[] {
  return hasMethod(value, "index") ? iterate(value) : reject("Expected a string or a list", value);
}

export function indexOf(value: unknown, wanted: unknown, start: unknown, end: unknown): number {
  if (isString(value)) return found(find(value, wanted, start, end));
  const items = itemsOf(value);
  const [from, to] = bounds(items.length, asIndex(start, 2), asIndex(end, 3));
  return found(items.findIndex((item, index) => equalWithin(item, wanted, descend(0)) && index >= from && index < to));
}

export function lastIndexOf(value: Str, sub: unknown, start: unknown, end: unknown): number {
  return found(rfind(value, sub, start, end));
}

/** Stands for an argument that is left out, where a list's method takes none and so refuses None too. */
const OMITTED = -1 / 0;

export function countOf(value: unknown, wanted: unknown, start: unknown, end: unknown): number {
  if (!isString(value)) {
    if (start !== OMITTED) fail("A list's count takes one argument");
    return itemsOf(value).filter((item) => equalWithin(item, wanted, descend(0))).length;
  }
  const needle = readString(wanted, 1);
  const text = windowOf(readString(value), start === OMITTED ? null : start, end);
  return text === undefined ? 0 : needle ? split(text, needle, -1).length - 1 : countPoints(text) + 1;
}

const SEARCH = ["sub", ["start", null], ["end", null]] as const;
/** A list's `index` refuses None as a bound, so None can't stand for a bound that is left out. */
const INDEX = ["sub", ["start", 0], ["end", 0x7fffffff]] as const;

export const SEARCH_METHODS: Table = {
  startswith: { run: startsWith, params: SEARCH, positional: true, returns: "boolean" },
  endswith: { run: endsWith, params: SEARCH, positional: true, returns: "boolean" },
  find: { run: find, params: SEARCH, positional: true, returns: "index" },
  rfind: { run: rfind, params: SEARCH, positional: true, returns: "index" },
  index: { run: indexOf, params: INDEX, positional: true, returns: "index" },
  rindex: { run: lastIndexOf, params: SEARCH, positional: true, returns: "index" },
  count: { run: countOf, params: ["sub", ["start", OMITTED], ["end", null]], positional: true, returns: "index" },
};
