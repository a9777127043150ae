// The primitives that every string operation is made of, so that Markup and origins survive all of them.
import { spend, spendItems, spendText } from "../limits.ts";
import { isString, RichText, reject, type Str } from "./kinds.ts";

/** Python's whitespace, as the inside of a character class. */
export const SPACE = "\\t-\\r\\x1c-\\x20\\x85\\xa0\\u1680\\u2000-\\u200a\\u2028\\u2029\\u202f\\u205f\\u3000";
/** Beyond ASCII, Python's whitespace is Unicode's. */
const SPACE_PATTERN = /\p{White_Space}/u;
const SURROGATE = /[\ud800-\udfff]/;

export function isSpaceAt(text: string, index: number): boolean {
  const code = text.charCodeAt(index);
  return code > 132 ? SPACE_PATTERN.test(text[index]) : code < 33 && code > 8 && (code < 14 || code > 27);
}

export function rawText(value: Str): string {
  return typeof value === "string" ? value : value.text;
}

/** The characters of a value that must be a string, paid for as one reading. */
export function readString(value: unknown, operand = 0): string {
  const text = isString(value) ? rawText(value) : reject("Expected a string", value, operand);
  spendText(text.length);
  return text;
}

/** A value that must be a string, with its Markup or origins, paid for as one reading. */
export function asString(value: unknown, operand = 0): Str {
  readString(value, operand);
  return value as Str;
}

/** Rich text as a JavaScript string; any other value as it is. */
export function unwrapRich(value: unknown): unknown {
  return value instanceof RichText ? value.text : value;
}

export function withoutMarkup(value: Str): Str {
  return typeof value === "string" ? value : value.withoutMarkup();
}

export function cut(value: Str, start: number, end: number = rawText(value).length): Str {
  return typeof value === "string" ? value.slice(start, end) : value.cut(start, end);
}

/** Python's `+` on strings. Markup has the last word, since it escapes the other side. */
export function glue(left: Str, right: Str): Str {
  if (typeof left === "string") return typeof right === "string" ? left + right : right.join(left, right);
  return (typeof right === "string" || left.type === "Markup" ? left : right).join(left, right);
}

export function glueAll(parts: readonly Str[], separator: Str = ""): Str {
  let length = rawText(separator).length * (parts.length - 1);
  for (const part of parts) length += rawText(part).length;
  spendItems(parts.length, 4);
  spendText(Math.max(length, 0));
  let joined = parts[0] ?? "";
  for (let index = 1; index < parts.length; index++) joined = glue(glue(joined, separator), parts[index]);
  return joined;
}

/** Applies `change` to a string's characters. `cost` is its price in readings, by its slowness and growth. */
export function rewrite(value: unknown, change: (text: string) => string, cost = 1): Str {
  spend((readString(value).length >>> 3) * (cost - 1));
  return typeof value === "string" ? change(value) : (value as RichText).rewrite(change);
}

/** `replace` that pays for each match as it comes. The engine's own would first collect them all. */
export function replaceEach(text: string, pattern: RegExp, change: (...match: string[]) => string): string {
  let out = "";
  let end = 0;
  // `matchAll` would copy the pattern. Each caller's is its own, and matches no empty text.
  for (let match = pattern.exec(text); match; match = pattern.exec(text)) {
    spend(16);
    out += text.slice(end, match.index) + change(...match);
    end = pattern.lastIndex;
  }
  return out + text.slice(end);
}

/** Splits a string into code points. */
export function characters(value: Str): Str[] {
  const text = rawText(value);
  spendItems(text.length, 4);
  if (typeof value === "string") return [...text];
  let end = 0;
  return [...text].map((character) => {
    end += character.length;
    return value.cut(end - character.length, end);
  });
}

export function hasSurrogates(text: string): boolean {
  return SURROGATE.test(text);
}

/** The code point at an offset, or -1 outside the text. */
export function codePointAt(text: string, offset: number): number {
  return text.codePointAt(offset) ?? -1;
}

function unitsAt(text: string, offset: number): number {
  return codePointAt(text, offset) > 0xffff ? 2 : 1;
}

/** The length in code points. */
export function countPoints(text: string): number {
  if (!hasSurrogates(text)) return text.length;
  let count = 0;
  for (let offset = 0; offset < text.length; offset += unitsAt(text, offset)) count++;
  return count;
}

/** The UTF-16 offset of the code point at `index`. */
export function offsetOf(text: string, index: number): number {
  if (!hasSurrogates(text)) return index;
  let offset = 0;
  for (let count = 0; count < index; count++) offset += unitsAt(text, offset);
  return offset;
}
