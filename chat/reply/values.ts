// Reads a value that a model wrote as JSON, or in a spelling close to it.

import { Cursor } from "./cursor.ts";
import type { Dialect } from "./tree.ts";

export const PYTHON: Dialect = { python: true };

const MAX_DEPTH = 200;
const WORDS = new Map<string, unknown>(Object.entries({ true: true, false: false, null: null }));
const PYTHON_WORDS = new Map([...WORDS, ...Object.entries({ True: true, False: false, None: null })]);
const ESCAPES: Record<string, string> = {
  b: "\b",
  f: "\f",
  n: "\n",
  r: "\r",
  t: "\t",
  "/": "/",
  "\\": "\\",
  '"': '"',
  "'": "'",
};
const ESCAPE = /\\(?:u([\da-fA-F]{4})|x([\da-fA-F]{2})|U(000[\da-fA-F]{5})|(.))/gs;
const RUNS: Record<string, RegExp> = { '"': /[^"\\]*/y, "'": /[^'\\]*/y };
const NUMBER = /^-?(?:0|[1-9]\d{0,4299})(\.\d+)?([eE][+-]?\d+)?$/;

function unescaped(text: string): string {
  return text.replace(ESCAPE, (whole, unit, byte, point, letter) =>
    letter ? (ESCAPES[letter] ?? whole) : String.fromCodePoint(Number.parseInt(unit ?? byte ?? point, 16)),
  );
}

function readString(cursor: Cursor, { python, quote }: Dialect): string | undefined {
  const { text } = cursor;
  if (quote && cursor.accept(quote)) {
    const [start, end] = [cursor.at, text.indexOf(quote, cursor.at)];
    cursor.hitEnd ||= end < 0;
    cursor.at = end + quote.length;
    return end < 0 ? undefined : cursor.spell(text.slice(start, end));
  }
  const mark = [...(python ? `"'` : '"')].find((one) => cursor.accept(one));
  if (!mark) return undefined;
  const start = cursor.at;
  for (cursor.take(RUNS[mark]); text[cursor.at] === "\\"; cursor.take(RUNS[mark])) {
    cursor.at = Math.min(cursor.at + 2, text.length);
  }
  return text[cursor.at] === mark ? unescaped(cursor.spell(text.slice(start, cursor.at++))) : undefined;
}

function readScalar(cursor: Cursor, { python, quote }: Dialect): unknown {
  const word = cursor.take(/[\w.+-]+/y) ?? "";
  const number = NUMBER.exec(word);
  if (!number) return (python || quote ? PYTHON_WORDS : WORDS).get(word);
  return number[1] || number[2] || Number.isSafeInteger(Number(word)) ? Number(word) : BigInt(word);
}

/** Reads items with commas between them, up to `closer`. */
function readItems<T>(
  cursor: Cursor,
  dialect: Dialect,
  closer: string,
  readItem: () => T | undefined,
): T[] | undefined {
  const items: T[] = [];
  do {
    if ((!items.length || dialect.python) && cursor.accept(closer)) return items;
    const item = readItem();
    if (item === undefined) return undefined;
    items.push(item);
  } while (cursor.accept(","));
  return cursor.accept(closer) ? items : undefined;
}

function readAny(cursor: Cursor, dialect: Dialect, depth: number): unknown {
  if (cursor.atEnd() || depth > MAX_DEPTH) return undefined;
  const readInner = (): unknown => readAny(cursor, dialect, depth + 1);
  const readPair = (): [string, unknown] | undefined => {
    const key = readString(cursor, dialect) ?? (dialect.quote && cursor.take(/[^:,{}]{1,256}/y)?.trim());
    const value = key !== undefined && cursor.accept(":") ? readInner() : undefined;
    return value === undefined ? undefined : [key as string, value];
  };
  const start = cursor.at;
  const string = readString(cursor, dialect);
  if (string !== undefined || cursor.at !== start) return string;
  if (cursor.accept("[")) return readItems(cursor, dialect, "]", readInner);
  if (!cursor.accept("{")) return readScalar(cursor, dialect);
  const pairs = readItems(cursor, dialect, "}", readPair);
  return pairs && Object.fromEntries(pairs);
}

/** Undefined if there is no value here. An integer too large for a number is a bigint. */
export function readValue(cursor: Cursor, dialect: Dialect): unknown {
  const start = cursor.at;
  const value = readAny(cursor, dialect, 0);
  if (value === undefined) cursor.at = start;
  return value;
}

/** The value that the whole text spells, if any. */
export function valueIn(text: string, dialect: Dialect): unknown {
  const cursor = new Cursor(text);
  const value = readValue(cursor, dialect);
  return cursor.atEnd() ? value : undefined;
}
