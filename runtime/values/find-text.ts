// Finding one string in another, in time that is linear in both.
import { spend } from "../limits.ts";
import { readString } from "./text.ts";

/** V8 builds its tables from this many units of a needle. Past them its search is quadratic. */
export const ENGINE_NEEDLE = 250;
/** Its backward search has no tables at all. */
const ENGINE_BACKWARD_NEEDLE = 16;

/** The text to search in, paid for as two readings: where near misses abound, a search is that slow. */
export function haystack(value: unknown): string {
  return readString(readString(value));
}

/**
 * Knuth, Morris and Pratt's search, which reads `text` from `at` in the direction of `step`, and `needle` from `first`.
 * It gives the lowest offset of the first match that it meets, or -1.
 */
function scan(text: string, needle: string, at: number, step: number, first: number): number {
  spend(needle.length * 2);
  const borders = new Int32Array(needle.length);
  const advance = (matched: number, unit: string): number => {
    while (matched && needle[first + matched * step] !== unit) matched = borders[matched];
    return needle[first + matched * step] === unit ? matched + 1 : 0;
  };
  for (let size = 2; size < needle.length; size++)
    borders[size] = advance(borders[size - 1], needle[first + (size - 1) * step]);
  for (let matched = 0; text[at]; at += step) {
    spend(1);
    matched = advance(matched, text[at]);
    if (matched === needle.length) return at + 1 - matched + first;
  }
  return -1;
}

export const findShortText = (text: string, needle: string, from?: number): number => text.indexOf(needle, from);

/** `text.indexOf(needle, from)`, for a needle of any length. */
export function findText(text: string, needle: string, from?: number): number {
  const at = text.indexOf(needle.slice(0, ENGINE_NEEDLE), from);
  return at < 0 || needle.length <= ENGINE_NEEDLE ? at : scan(text, needle, at, 1, 0);
}

/** The offset of the last `needle` that ends by `end`, or -1. */
export function findLastText(text: string, needle: string, end: number = text.length): number {
  const tail = needle.slice(-ENGINE_BACKWARD_NEEDLE);
  const at = end < needle.length ? -1 : text.lastIndexOf(tail, end - tail.length);
  return at < 0 || tail === needle ? at : scan(text, needle, at + tail.length - 1, -1, needle.length - 1);
}
