// The filters that compare items with each other.
import { fail } from "../errors.ts";
import { spend, spendItems } from "../limits.ts";
import { asDict } from "../methods/collections.ts";
import type { Table } from "../signature.ts";
import { equal, greater, less, order } from "../values/compare.ts";
import { dictPairs } from "../values/dict.ts";
import { lazily, Stream } from "../values/iterables.ts";
import { KeySet } from "../values/key-set.ts";
import { asIndex, isString, tuple } from "../values/kinds.ts";
import { iterate } from "../values/sequence.ts";
import { unwrapRich } from "../values/text.ts";
import { type Getter, getter, keyGetter, partsOf } from "./getter.ts";

function sortedBy<T>(items: readonly T[], key: (item: T) => unknown, reverse: unknown): T[] {
  const flag = asIndex(reverse, -1);
  if (flag !== (flag | 0)) fail("reverse is too large for a 32-bit integer");
  const direction = flag ? -1 : 1;
  spendItems(items.length, 8);
  const keyed = items.map((item) => ({ item, key: key(item) }));
  keyed.sort((a, b) => {
    spend(4);
    return order(a.key, b.key) * direction;
  });
  return keyed.map(({ item }) => item);
}

export function sort(value: unknown, reverse: unknown, caseSensitive: unknown, attribute: unknown): unknown[] {
  const keys = (isString(attribute) ? partsOf(attribute, ",") : [attribute]).map((one) =>
    keyGetter(one, caseSensitive),
  );
  return sortedBy(iterate(value), (item) => keys.map((key) => key(item)), reverse);
}

/** `dictsort` as plain pairs, for a loop that takes them apart at once. */
export function sortedPairs(value: unknown, caseSensitive: unknown, by: unknown, reverse: unknown): unknown[][] {
  const side = ["key", "value"].indexOf(unwrapRich(by) as string);
  if (side < 0) fail('dictsort sorts by "key" or "value"');
  const key = keyGetter(null, caseSensitive);
  return sortedBy(dictPairs(asDict(value)), (pair) => key(pair[side]), reverse);
}

export function dictSort(value: unknown, caseSensitive: unknown, by: unknown, reverse: unknown): unknown[] {
  return sortedPairs(value, caseSensitive, by, reverse).map((pair) => tuple(pair));
}

function* firstOfEach(value: unknown, key: Getter): Iterator<unknown> {
  const seen = new KeySet();
  for (const item of lazily(value)) {
    spend(8);
    if (seen.add(key(item))) yield item;
  }
}

export function unique(value: unknown, caseSensitive: unknown, attribute: unknown): Stream {
  return new Stream(firstOfEach(value, keyGetter(attribute, caseSensitive)));
}

function extreme(value: unknown, key: Getter, beats: (a: unknown, b: unknown) => boolean): unknown {
  const keyed = iterate(value).map((item) => [item, key(item)]);
  spend(keyed.length * 8);
  return keyed.length ? keyed.reduce((best, next) => (beats(next[1], best[1]) ? next : best))[0] : undefined;
}

export function minimum(value: unknown, caseSensitive: unknown, attribute: unknown): unknown {
  return extreme(value, keyGetter(attribute, caseSensitive), less);
}

export function maximum(value: unknown, caseSensitive: unknown, attribute: unknown): unknown {
  return extreme(value, keyGetter(attribute, caseSensitive), greater);
}

export function groupBy(value: unknown, attribute: unknown, fallback: unknown, caseSensitive: unknown): unknown[] {
  const key = keyGetter(attribute, caseSensitive, fallback);
  const groups: unknown[][] = [];
  for (const item of sortedBy(iterate(value), key, false)) {
    const last = groups.at(-1);
    if (last && equal(key(last[0]), key(item))) last.push(item);
    else groups.push([item]);
  }
  const grouper = getter(attribute, fallback);
  return groups.map((group) => tuple([grouper(group[0]), group], ["grouper", "list"]));
}

const BY_ATTRIBUTE = [
  ["case_sensitive", false],
  ["attribute", null],
] as const;

export const ORDERING_FILTERS: Table = {
  sort: {
    run: sort,
    params: [
      ["reverse", false],
      ["case_sensitive", false],
      ["attribute", null],
    ],
    returns: "list",
  },
  dictsort: {
    run: dictSort,
    params: [
      ["case_sensitive", false],
      ["by", "key"],
      ["reverse", false],
    ],
    returns: "list",
  },
  unique: { run: unique, params: BY_ATTRIBUTE, returns: "stream" },
  min: { run: minimum, params: BY_ATTRIBUTE },
  max: { run: maximum, params: BY_ATTRIBUTE },
  groupby: { run: groupBy, params: ["attribute", ["default", null], ["case_sensitive", false]], returns: "list" },
};
