// The methods of dicts and lists that change nothing.
import { spendItems } from "../limits.ts";
import type { Table } from "../signature.ts";
import { dictGet, dictHas, dictPairs, makeDict } from "../values/dict.ts";
import { DictView } from "../values/iterables.ts";
import { type Dict, isDict, isTuple, type PyObject, reject } from "../values/kinds.ts";
import { iterate } from "../values/sequence.ts";

export function asDict(value: unknown): Dict {
  return isDict(value) ? value : reject("Expected a dict", value);
}

export function get(dict: unknown, key: unknown, fallback: unknown): unknown {
  const found = dictGet(asDict(dict), key);
  return found !== undefined || (dict instanceof Map && dictHas(dict, key)) ? found : fallback;
}

export const keysView = (dict: unknown): PyObject => new DictView("dict_keys", asDict(dict));
export const valuesView = (dict: unknown): PyObject => new DictView("dict_values", asDict(dict));
export const itemsView = (dict: unknown): PyObject => new DictView("dict_items", asDict(dict));

export function copy(value: unknown): unknown {
  if (!Array.isArray(value) || isTuple(value)) return makeDict(dictPairs(asDict(value)));
  spendItems(value.length);
  return [...value];
}

export function fromKeys(dict: unknown, keys: unknown, value: unknown): Dict {
  asDict(dict);
  return makeDict(iterate(keys).map((key) => [key, value]));
}

export const COLLECTION_METHODS: Table = {
  get: { run: get, params: ["key", ["default", null]], positional: true },
  keys: { run: keysView },
  values: { run: valuesView },
  items: { run: itemsView },
  copy: { run: copy },
  fromkeys: { run: fromKeys, params: ["iterable", ["value", null]], positional: true },
};
