// Reads a value that a model wrote as JSON, or in a spelling close to it, and gives it as JSON text.

import { parseJson } from "../../../runtime/json/parse.ts";
import { plainValue } from "../../model/calls.ts";
import { type Dialect, literal, type Sequence } from "../format/tree.ts";
import { Cursor } from "./cursor.ts";

/** A string that the text ends in. */
export interface OpenString {
  at: number;
  /** The quote around it, if it has escapes. */
  mark?: string;
  /** What may end it, if it has none. */
  ends?: Sequence[];
  /** Whether it may yet turn out to spell a value of another type. */
  isUnsure?: boolean;
}

export interface Value {
  /** As far as it could be read, up to any open string. */
  json: string;
  isWhole?: boolean;
  members?: Map<string, Value>;
  open?: OpenString;
  /** Of one that is whole only if the text ends here, the part that is certain. */
  draft?: Value;
}

export const PYTHON: Dialect = { python: true };
export const MAX_DEPTH = 200;
export const NOTHING: Value = { json: "" };

const NOT_JSON = /\\(?:(["\\/bfnrt]|u[\da-fA-F]{4})|(x[\da-fA-F]{2}|U000[\da-fA-F]{5})|('))|["\\\0-\x1f]/g;
const RUNS: Record<string, RegExp> = { '"': /[^"\\]*/y, "'": /[^'\\]*/y };
const SCALAR = /^(?:-?(?:0|[1-9]\d{0,4298})(?!\d)(?:\.\d+)?(?:[eE][+-]?\d+)?|true|false|null|(True|False|None))/;
/** How far a string's closing marker is sought when its opening one is missing. */
const UNOPENED_LENGTH = 1024;

export const whole = (json: string): Value => ({ json, isWhole: true });
export const escaped = (text: string): string => JSON.stringify(text).slice(1, -1);
export const stringOf = (text: string): Value => whole(JSON.stringify(text));

/** The inside of a string with JSON's escapes or Python's, as that of a JSON string. */
export function withJsonEscapes(text: string): string {
  return text.replace(NOT_JSON, (found, kept, code, quote) =>
    kept ? found : escaped(code ? String.fromCodePoint(Number.parseInt(code.slice(1), 16)) : (quote ?? found)),
  );
}

function readString(cursor: Cursor, { python, quote }: Dialect): Value | undefined {
  const { text, spell } = cursor;
  const mark = [quote, '"', (python || quote) && "'"].find((one) => one && cursor.accept(one));
  const { at } = cursor;
  if (!mark) return undefined;
  if (mark === quote) {
    const end = text.indexOf(mark, at);
    cursor.hitEnd ||= end < 0;
    cursor.at = end + mark.length;
    return end < 0 ? { json: "", open: { at, ends: [[literal(mark)]] } } : stringOf(spell(text.slice(at, end)));
  }
  for (cursor.take(RUNS[mark]); text[cursor.at] === "\\"; cursor.take(RUNS[mark])) {
    cursor.at = Math.min(cursor.at + 2, text.length);
  }
  return text[cursor.at] === mark
    ? whole(`"${withJsonEscapes(spell(text.slice(at, cursor.at++)))}"`)
    : { json: "", open: { at, mark } };
}

/** A string that has only its closing marker. */
function readUnopened(cursor: Cursor, quote: string): Value {
  const ahead = cursor.text.slice(cursor.at, cursor.at + UNOPENED_LENGTH);
  const end = ahead.indexOf(quote);
  cursor.hitEnd ||= end < 0 && ahead.length < UNOPENED_LENGTH;
  // After one of these signs, the marker opens another string.
  if (end < 0 || /[:,[]\s*$/.test(ahead.slice(0, end))) return NOTHING;
  cursor.at += end + quote.length;
  return stringOf(cursor.spell(ahead.slice(0, end)));
}

function readScalar(cursor: Cursor, { python, quote }: Dialect): Value {
  const { at } = cursor;
  const [word = "", inPython] = SCALAR.exec(cursor.take(/[\w.+-]{1,4400}/y) ?? "") ?? [];
  cursor.at = at + word.length;
  if (quote && !(word && cursor.peek(() => cursor.take(/\s*(?:[,}\]]|$)/y) !== undefined))) {
    cursor.at = at;
    return readUnopened(cursor, quote);
  }
  if (!word || (inPython && !python && !quote)) return NOTHING;
  return whole(inPython ? word.replace("None", "null").toLowerCase() : word);
}

function readKey(cursor: Cursor, dialect: Dialect): Value {
  const bare = (): string | undefined => dialect.quote && cursor.take(/[^:,{}]{1,256}/y)?.trim();
  const key = readString(cursor, dialect) ?? bare();
  return typeof key === "string" ? stringOf(cursor.spell(key)) : (key ?? NOTHING);
}

/** JSON keeps its spacing. Other spellings get that of Python's `json`. */
function readItems(cursor: Cursor, dialect: Dialect, opener: string, depth: number): Value {
  const space = dialect.python || dialect.quote ? " " : "";
  const blank = (): string => (cursor.take(/\s*/y) ?? "").replace(space ? /\s/g : /[^\t\n\r ]/g, "");
  const [closer, members] = opener === "{" ? ["}", new Map<string, Value>()] : ["]"];
  let json = opener;
  for (let comma = ""; ; ) {
    let gap = comma + blank();
    if ((!comma || dialect.python) && cursor.accept(closer))
      return { ...whole(json + (comma ? "" : gap) + closer), members };
    const key = members && readKey(cursor, dialect);
    if (key) {
      gap += key.json + blank();
      if (!key.isWhole || !cursor.accept(":")) return { json, members };
      gap += `:${space}${blank()}`;
    }
    const item = readJson(cursor, dialect, depth + 1);
    if (key) members.set(JSON.parse(key.json), item);
    if (item.json || item.open) json += gap + item.json;
    if (!item.isWhole) return { json, members, open: item.open };
    gap = blank();
    if (cursor.accept(closer)) return { ...whole(json + gap + closer), members };
    if (!cursor.accept(",")) return { json, members };
    comma = `${gap},${space}`;
  }
}

/** Leaves the cursor anywhere unless the value is whole. */
export function readJson(cursor: Cursor, dialect: Dialect, depth = 0): Value {
  if (cursor.atEnd() || depth > MAX_DEPTH) return NOTHING;
  const string = readString(cursor, dialect);
  const opener = string ? undefined : [..."[{"].find((one) => cursor.accept(one));
  return string ?? (opener ? readItems(cursor, dialect, opener, depth) : readScalar(cursor, dialect));
}

/** The value that the whole text spells, if any. */
export function jsonIn(text: string, dialect: Dialect): Value {
  const cursor = new Cursor(text);
  const value = readJson(cursor, dialect);
  return value.isWhole && cursor.atEnd() ? value : NOTHING;
}

export const textOf = (value?: Value): string | undefined =>
  value?.isWhole && value.json[0] === '"' ? JSON.parse(value.json) : undefined;

/** An object, which may have been written as a string of JSON. */
export function objectIn(value: Value, dialect: Dialect): Value {
  const text = textOf(value);
  const object = text === undefined ? value : jsonIn(text, dialect);
  return object.members ? object : NOTHING;
}

/** An integer too large for a number is a bigint. */
export const dataOf = ({ json }: Value): unknown => plainValue(parseJson(json));
