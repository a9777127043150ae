// Reads a value that a model wrote as JSON, or in a spelling close to it, and gives it as JSON text.

import { attempt } from "../../../runtime/attempt.ts";
import { parseJson } from "../../../runtime/json/parse.ts";
import { plainValue } from "../../model/calls.ts";
import { type Dialect, literal, literalText, type Sequence } from "../format/tree.ts";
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
export const LENIENT: Dialect = { python: true, isLenient: true };
export const MAX_DEPTH = 200;
export const NOTHING: Value = { json: "" };

const NOT_JSON = /\\(?:(["\\/bfnrt]|u[\da-fA-F]{4})|(x[\da-fA-F]{2}|U000[\da-fA-F]{5})|('))|["\\\0-\x1f]/g;
const RUNS: Record<string, RegExp> = { '"': /[^"\\]*/y, "'": /[^'\\]*/y };
const SCALAR = /^(?:-?(?:0|[1-9]\d{0,4298})(?!\d)(?:\.\d+)?(?:[eE][+-]?\d+)?|true|false|null|(True|False|None))/;
const PYTHON_NUMBER = /^([+-]?)(0[xob][\da-f]+|(?:0|[1-9][\d_]*)(?:\.\d*)?|\.\d+)$/i;
/** The end of a text that looks like the start of a keyword argument. */
const KEYWORD = /[,(]\s*\w+\s*=\W*$/;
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

/** In a lenient dialect, a quote ends the string only where `follows` says yes to what comes after it. */
function readString(cursor: Cursor, { python, quote, isLenient }: Dialect, follows?: () => unknown): Value | undefined {
  const { text, spell } = cursor;
  const prefix = isLenient && cursor.take(/[rub](?=["'])/y);
  const marks = [quote, ...(isLenient ? ['"""', "'''"] : []), '"', (python || quote || isLenient) && "'"];
  const mark = marks.find((one) => one && cursor.accept(one));
  const { at } = cursor;
  if (!mark) return undefined;
  if (mark === quote) {
    const end = text.indexOf(mark, at);
    cursor.hitEnd ||= end < 0;
    cursor.at = end + mark.length;
    return end < 0 ? { json: "", open: { at, ends: [[literal(mark)]] } } : stringOf(spell(text.slice(at, end)));
  }
  if (prefix || mark[1] || (!python && (quote || mark === "'"))) cursor.note("python-literal");
  for (let isInner = false; ; ) {
    const { hitEnd } = cursor;
    const run = cursor.take(RUNS[mark[0]]) as string;
    const end = cursor.at;
    if (isInner && cursor.closers.some((closer) => run.includes(literalText(closer)))) {
      // The call ended at that closer, so it wasn't cut off, and others may follow it.
      cursor.hitEnd = hitEnd;
      return NOTHING;
    }
    if (end === text.length) return { json: "", open: prefix ? undefined : { at, mark: mark[0] } };
    if (cursor.accept(mark)) {
      if (!isLenient || mark[1] || !follows || cursor.peek(follows)) {
        const written = spell(text.slice(at, end));
        return prefix === "r" ? stringOf(written) : whole(`"${withJsonEscapes(written)}"`);
      }
      // A key shows that the closing quote is missing, and the string would swallow another argument.
      if (KEYWORD.test(run.slice(-80)) || cursor.accept(":")) return NOTHING;
      isInner = cursor.note("inner-quotes");
    } else cursor.at = Math.min(end + (text[end] === "\\" ? 2 : 1), text.length);
  }
}

/** A string that has only its closing marker. */
function readUnopened(cursor: Cursor, quote: string): Value {
  const ahead = cursor.text.slice(cursor.at, cursor.at + UNOPENED_LENGTH);
  const end = ahead.indexOf(quote);
  cursor.hitEnd ||= end < 0 && ahead.length < UNOPENED_LENGTH;
  // After one of these signs, the marker opens another string.
  if (end < 0 || /[:,[]\s*$/.test(ahead.slice(0, end))) return NOTHING;
  cursor.at += end + quote.length;
  cursor.note("missing-quote");
  return stringOf(cursor.spell(ahead.slice(0, end)));
}

function readScalar(cursor: Cursor, { python, quote, isLenient }: Dialect): Value {
  const { at } = cursor;
  const token = cursor.take(/[\w.+-]{1,4400}/y) ?? "";
  const [word = "", inPython] = SCALAR.exec(token) ?? [];
  const isCut = /\.$|^0\w/.test(token) && cursor.at === cursor.text.length;
  const [, sign, digits] = (isLenient && word !== token && !isCut && PYTHON_NUMBER.exec(token)) || [];
  const number = digits?.replaceAll("_", "").replace(/^\./, "0.").replace(/\.$/, ".0");
  const decimal = /^0\w/.test(number) ? attempt(() => `${BigInt(number)}`) : number;
  if (decimal) return cursor.note("python-literal") && whole(sign.replace("+", "") + decimal);
  cursor.at = at + word.length;
  if (quote && !(word && cursor.peek(() => cursor.take(/\s*(?:[,}\])]|$)/y) !== undefined))) {
    cursor.at = at;
    const string = isLenient && readUnopened(cursor, quote);
    if (!string || string.isWhole) return string || NOTHING;
    cursor.at += word.length;
  }
  if (!word || (inPython && !python && !(quote || isLenient))) return NOTHING;
  if (inPython && !python && !quote) cursor.note("python-literal");
  return whole(inPython ? word.replace("None", "null").toLowerCase() : word);
}

/** Reads a key and the sign after it, and gives the key as JSON, with any whitespace before that sign. */
function readKey(cursor: Cursor, dialect: Dialect, inParentheses: boolean): string | undefined {
  const bare = (): string | undefined =>
    dialect.quote && !inParentheses
      ? (cursor.attempt(() => cursor.oddKey()) ?? cursor.take(/[^:,{}]{1,256}/y)?.trim())
      : cursor.take(inParentheses ? /[\p{L}_][\p{L}\d_-]{0,255}/uy : dialect.isLenient ? /\d{1,64}/y : /(?!)/y);
  cursor.atEnd();
  const key = readString(cursor, dialect) ?? bare();
  const { json, isWhole } = typeof key === "string" ? stringOf(cursor.spell(key)) : (key ?? NOTHING);
  const gap = readBlank(cursor, dialect);
  return isWhole && (cursor.accept(":") || (inParentheses && cursor.accept("="))) ? json + gap : undefined;
}

/** JSON keeps its spacing. Other spellings get that of Python's `json`. */
const readBlank = (cursor: Cursor, { python, quote }: Dialect): string =>
  cursor.take(/\s+/y)?.replace(python || quote ? /\s/g : /[^\t\n\r ]/g, "") ?? "";

/** Reads a list or an object. Parentheses hold an object if a key comes first, and else a tuple or one value. */
function readItems(cursor: Cursor, dialect: Dialect, opener: string, depth: number): Value {
  const { python, quote, isLenient } = dialect;
  const [space, inParentheses] = [python || quote ? " " : "", opener === "("];
  const nextKey = (): string | undefined => readKey(cursor, dialect, inParentheses);
  const isObject = inParentheses ? cursor.peek(() => (!depth && cursor.accept(")")) || nextKey()) : opener === "{";
  const members = isObject ? new Map<string, Value>() : undefined;
  const [start, end] = members ? "{}" : "[]";
  const closer = inParentheses ? ")" : end;
  if (inParentheses) cursor.note(members ? "parentheses" : "python-literal");
  /** Whether the end of the items or another of them comes next. */
  const follows = (): unknown => {
    const isParted = cursor.accept(",") || cursor.take(/\s+(?=["'])/y);
    if (cursor.accept(closer)) return !cursor.take(/["']/y);
    return members
      ? nextKey()
      : isParted && /^\s*(true|false|null|none|[rub])?$/i.test(`${cursor.take(/\s*\p{L}*/uy)}`);
  };
  let json = start;
  for (let comma = ""; ; ) {
    let gap = comma + readBlank(cursor, dialect);
    if ((!comma || python || isLenient) && cursor.accept(closer)) {
      if (comma && !python) cursor.note("python-literal");
      return { ...whole(json + (comma ? "" : gap) + end), members };
    }
    const key = members && nextKey();
    if (members && !key) return { json, members };
    if (key) gap += `${key}:${space}${readBlank(cursor, dialect)}`;
    const item = readJson(cursor, dialect, depth + 1, follows);
    if (key) members.set(JSON.parse(key), item);
    if (item.json || item.open) json += gap + item.json;
    const isLone = inParentheses && !members && !comma;
    if (!item.isWhole) return isLone ? NOTHING : { json, members, open: item.open };
    const { at, text } = cursor;
    gap = readBlank(cursor, dialect);
    if (cursor.accept(closer)) return isLone ? item : { ...whole(json + gap + end), members };
    // With no comma and no space, "1-2" would be two numbers.
    const isApart = isLenient && !cursor.atEnd() && (cursor.at > at || /\W/.test(text[at - 1]));
    if (!cursor.accept(",") && !(isApart && cursor.note("missing-comma"))) return isLone ? NOTHING : { json, members };
    comma = `${gap},${space}`;
  }
}

/** Leaves the cursor anywhere unless the value is whole. `follows` reads what may come after it. */
export function readJson(cursor: Cursor, dialect: Dialect, depth = 0, follows?: () => unknown): Value {
  if (cursor.atEnd() || depth > MAX_DEPTH) return NOTHING;
  const string = readString(cursor, dialect, follows);
  const opener = string ? undefined : [...(dialect.isLenient ? "[{(" : "[{")].find((one) => cursor.accept(one));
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
