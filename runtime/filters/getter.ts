import { spend } from "../limits.ts";
import { lower } from "../methods/case.ts";
import { truthy } from "../values/compare.ts";
import { isString } from "../values/kinds.ts";
import { item } from "../values/lookup.ts";
import { readString } from "../values/text.ts";

export type Getter = (value: unknown) => unknown;

/** Splits an `attribute` argument, each part of which becomes an object or a function. */
export function partsOf(attribute: unknown, separator: string): string[] {
  const text = readString(attribute);
  spend(text.length * 16);
  return text.split(separator);
}

/** The keys that a filter's `attribute` argument stands for: "a.0.b" is a path. */
export function attributePath(attribute: unknown): unknown[] {
  if (!isString(attribute)) return attribute === null ? [] : [attribute];
  return partsOf(attribute, ".").map((part) => (/^\d+$/.test(part) ? Number(part) : part));
}

export function getter(attribute: unknown, fallback: unknown = null): Getter {
  const path = attributePath(attribute);
  return (value) => {
    spend(path.length * 6 + 2);
    for (const key of path) {
      value = item(value, key);
      if (value === undefined && fallback !== null) value = fallback;
    }
    return value;
  };
}

/** What to sort or group by. */
export function keyGetter(attribute: unknown, caseSensitive: unknown, fallback: unknown = null): Getter {
  const get = getter(attribute, fallback);
  if (truthy(caseSensitive)) return get;
  return (value) => {
    const key = get(value);
    return isString(key) ? lower(key) : key;
  };
}
