// `map`, `select` and their kin. Given literal arguments, the compiler passes a function to the first two helpers.
import { fail } from "../errors.ts";
import { findUserFilter, userFilter } from "../extensions.ts";
import { spend } from "../limits.ts";
import { findIn, invoke, type Table } from "../signature.ts";
import { TESTS } from "../tests.ts";
import { truthy } from "../values/compare.ts";
import { lazily, Stream } from "../values/iterables.ts";
import type { Kwargs } from "../values/kinds.ts";
import { iterate } from "../values/sequence.ts";
import { readString } from "../values/text.ts";
import { type Getter, getter } from "./getter.ts";
import { findFilter, noSuchFilter } from "./table.ts";

// Each takes a way to make its function, since Python checks the arguments only once a true value is read.
function* mapped(value: unknown, prepare: () => Getter): Iterator<unknown> {
  if (!truthy(value)) return;
  const change = prepare();
  for (const item of lazily(value)) yield change(item);
}

function* selected(value: unknown, prepare: () => Getter): Iterator<unknown> {
  if (!truthy(value)) return;
  const keeps = prepare();
  for (const item of lazily(value)) {
    spend(2);
    if (keeps(item)) yield item;
  }
}

export const mapItems = (value: unknown, change: Getter): Stream => new Stream(mapped(value, () => change));
export const selectItems = (value: unknown, keeps: Getter): Stream => new Stream(selected(value, () => keeps));

// The same two, for a reader that takes all the items at once. Each call of the function pays for itself.
export const mappedList = (value: unknown, change: Getter): unknown[] =>
  truthy(value) ? iterate(value).map((item) => change(item)) : [];
export const selectedList = (value: unknown, keeps: Getter): unknown[] =>
  truthy(value) ? iterate(value).filter((item) => keeps(item)) : [];

export function filterByName(name: string, value: unknown, args: unknown[], kwargs: Kwargs): unknown {
  spend(32);
  if (findUserFilter(name)) return userFilter(name, value, args, kwargs);
  return invoke(name, findFilter(name) ?? fail(noSuchFilter(name)), [value], args, kwargs);
}

export function testByName(name: string, value: unknown, args: unknown[], kwargs: Kwargs): unknown {
  spend(32);
  return invoke(name, findIn([TESTS], name) ?? fail(`No test is named "${name}"`), [value], args, kwargs);
}

function mapping(args: unknown[], kwargs: Kwargs): Getter {
  if (args.length) return (item) => filterByName(readString(args[0], -1), item, args.slice(1), kwargs);
  if (!kwargs.has("attribute")) fail("map needs a filter's name or attribute=");
  const stray = [...kwargs.keys()].find((key) => key !== "attribute" && key !== "default");
  if (stray) fail(`map takes no keyword argument "${stray}"`);
  return getter(kwargs.get("attribute"), kwargs.has("default") ? kwargs.get("default") : null);
}

export function map(value: unknown, args: unknown[], kwargs: Kwargs): Stream {
  return new Stream(mapped(value, () => mapping(args, kwargs)));
}

function selection(value: unknown, args: unknown[], kwargs: Kwargs, byAttribute: boolean, wanted: boolean): Stream {
  const prepare = (): Getter => {
    if (byAttribute && !args.length) fail("selectattr and rejectattr need an attribute's name");
    const get = getter(byAttribute ? args[0] : null);
    const test = args.slice(byAttribute ? 1 : 0);
    const check: Getter = (item) =>
      test.length ? testByName(readString(test[0], -1), item, test.slice(1), kwargs) : item;
    return (item) => truthy(check(get(item))) === wanted;
  };
  return new Stream(selected(value, prepare));
}

type Selection = (value: unknown, args: unknown[], kwargs: Kwargs) => Stream;
export const selectIf: Selection = (value, args, kwargs) => selection(value, args, kwargs, false, true);
export const rejectIf: Selection = (value, args, kwargs) => selection(value, args, kwargs, false, false);
export const selectAttr: Selection = (value, args, kwargs) => selection(value, args, kwargs, true, true);
export const rejectAttr: Selection = (value, args, kwargs) => selection(value, args, kwargs, true, false);

export const HIGHER_ORDER_FILTERS: Table = {
  map: { run: map, variadic: true, returns: "stream" },
  select: { run: selectIf, variadic: true, returns: "stream" },
  reject: { run: rejectIf, variadic: true, returns: "stream" },
  selectattr: { run: selectAttr, variadic: true, returns: "stream" },
  rejectattr: { run: rejectAttr, variadic: true, returns: "stream" },
};
