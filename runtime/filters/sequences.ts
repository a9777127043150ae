import { spend, spendItems } from "../limits.ts";
import { asDict } from "../methods/collections.ts";
import { add, floorDivide, multiply, subtract } from "../operators.ts";
import type { Table } from "../signature.ts";
import { equal, less, truthy } from "../values/compare.ts";
import { dictPairs } from "../values/dict.ts";
import { lazily, Stream } from "../values/iterables.ts";
import { asIndex, isString, reject, type Str, tuple } from "../values/kinds.ts";
import { element, pythonAttribute } from "../values/lookup.ts";
import { str } from "../values/print.ts";
import { iterate, length, slice } from "../values/sequence.ts";
import { glueAll, readString, withoutMarkup } from "../values/text.ts";
import { getter } from "./getter.ts";

export function orDefault(value: unknown, fallback: unknown, whenFalse: unknown): unknown {
  return value === undefined || (truthy(whenFalse) && !truthy(value)) ? fallback : value;
}

export function toList(value: unknown): unknown[] {
  const items = iterate(value);
  spendItems(items.length);
  return [...items];
}

export function first(value: unknown): unknown {
  if (isString(value)) return element(withoutMarkup(value), 0);
  const [item] = lazily(value);
  return item;
}

export function last(value: unknown): unknown {
  if (isString(value)) return element(value, -1);
  return value instanceof Stream ? reject("last needs a list; add |list before it", value) : iterate(value).at(-1);
}

export function reverse(value: unknown): unknown {
  if (isString(value)) return slice(value, null, null, -1);
  const items = toList(value).reverse();
  return value instanceof Stream ? items : new Stream(items[Symbol.iterator]());
}

export function joinItems(value: unknown, separator: unknown, attribute: unknown): Str {
  const items = attribute === null ? iterate(value) : iterate(value).map(getter(attribute));
  return glueAll(Array.from(items, str), str(separator));
}

export function sum(value: unknown, attribute: unknown, start: unknown): unknown {
  if (isString(start)) reject("sum can't add strings; use join", start, -1);
  return iterate(value).map(getter(attribute)).reduce(add, start);
}

/** `items` as plain pairs, for a loop that takes them apart at once. */
export function pairsOf(value: unknown): unknown[][] {
  return value === undefined ? [] : dictPairs(asDict(value));
}

function* eachItem(value: unknown): Iterator<unknown> {
  for (const pair of pairsOf(value)) yield tuple(pair);
}

function* batches(value: unknown, size: unknown, filler: unknown): Iterator<unknown> {
  let items: unknown[] = [];
  for (const item of lazily(value)) {
    spend(8);
    if (equal(items.length, size)) {
      yield items;
      items = [];
    }
    items.push(item);
  }
  if (!items.length) return;
  yield filler !== null && less(items.length, size)
    ? add(items, multiply([filler], subtract(size, items.length)))
    : items;
}

function* columns(value: unknown, slices: unknown, filler: unknown): Iterator<unknown> {
  const items = toList(value);
  const count = asIndex(slices);
  const size = floorDivide(items.length, count) as number;
  const longer = items.length % count;
  for (let column = 0; column < count; column++) {
    spend(16);
    const start = column * size + Math.min(column, longer);
    const part = items.slice(start, start + size + (column < longer ? 1 : 0));
    yield filler !== null && column >= longer ? [...part, filler] : part;
  }
}

export const itemStream = (value: unknown): Stream => new Stream(eachItem(value));
export const batch = (value: unknown, size: unknown, filler: unknown): Stream =>
  new Stream(batches(value, size, filler));
export const sliceInto = (value: unknown, count: unknown, filler: unknown): Stream =>
  new Stream(columns(value, count, filler));
export const attr = (value: unknown, name: unknown): unknown => pythonAttribute(value, readString(name, 1));

const DEFAULT = [
  ["default_value", ""],
  ["boolean", false],
] as const;

export const SEQUENCE_FILTERS: Table = {
  default: { run: orDefault, params: DEFAULT },
  d: { run: orDefault, params: DEFAULT },
  length: { run: length, returns: "index" },
  count: { run: length, returns: "index" },
  list: { run: toList, returns: "list" },
  first: { run: first },
  last: { run: last },
  reverse: { run: reverse, returns: "stream" },
  join: {
    run: joinItems,
    params: [
      ["d", ""],
      ["attribute", null],
    ],
    returns: "string",
  },
  sum: {
    run: sum,
    params: [
      ["attribute", null],
      ["start", 0],
    ],
  },
  items: { run: itemStream, returns: "stream" },
  batch: { run: batch, params: ["linecount", ["fill_with", null]], returns: "stream" },
  slice: { run: sliceInto, params: ["slices", ["fill_with", null]], returns: "stream" },
  attr: { run: attr, params: ["name"] },
};
