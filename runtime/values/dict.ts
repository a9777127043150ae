import { descend, spend, spendItems } from "../limits.ts";
import { type Dict, type HashedMap, isNumber, isString, isTuple, PyObject, reject, tuple } from "./kinds.ts";
import { readString } from "./text.ts";

/** A primitive that two keys share exactly when Python finds them equal. */
export function hashKey(key: unknown, depth = 0): unknown {
  if (isString(key)) return readString(key);
  if (isNumber(key)) {
    const number = Number(key);
    if (Number.isSafeInteger(number)) return number;
    return typeof key === "bigint" ? key : Number.isInteger(number) ? BigInt(number) : number;
  }
  if (isTuple(key)) {
    const parts = key.map((part) => hashKey(part, descend(depth)));
    return readString("\0(" + parts.map((part) => `${typeof part}${String(part).length}:${part}`));
  }
  return key == null || (key instanceof PyObject && !key.type.startsWith("dict_"))
    ? key
    : reject("A list or dict can't be a key", key);
}

/** V8 hashes a longer string by its length alone, and a BigInt by its lowest 64 bits. */
export const HASHED_LENGTH = 16383;

/** A hash that the engine may compare with every other key of `map` is paid for so. */
function paidHash(map: HashedMap, hash: unknown): unknown {
  const length = typeof hash === "string" ? hash.length : 0;
  if (length > HASHED_LENGTH || typeof hash === "bigint") spend(map.size * ((length >> 6) + 16));
  return hash;
}

/** A string or a safe integer is its own hash, so a module that looks up no other key carries no `hashKey`. */
export function getHashed(dict: Dict, hash: unknown): unknown {
  if (dict instanceof Map) return dict.get(paidHash(dict, hash));
  return typeof hash === "string" && Object.hasOwn(dict, hash) ? dict[hash] : undefined;
}

export function hasHashed(dict: Dict, hash: unknown): boolean {
  return getHashed(dict, hash) !== undefined || (dict instanceof Map && !!dict.originalKeys?.has(hash));
}

export function dictGet(dict: Dict, key: unknown): unknown {
  return getHashed(dict, hashKey(key));
}

export function dictHas(dict: Dict, key: unknown): boolean {
  return hasHashed(dict, hashKey(key));
}

/** A key that the caller set to `undefined` is absent; one that a template set to an undefined value is not. */
export function dictKeys(dict: Dict): unknown[] {
  const keys =
    dict instanceof Map
      ? [...(dict.originalKeys?.values() ?? [...dict.keys()].filter((key) => dict.get(key) !== undefined))]
      : Object.keys(dict).filter((key) => dict[key] !== undefined);
  spendItems(keys.length, 4);
  return keys;
}

/** The items as plain pairs, for code that takes them apart at once. */
export function dictPairs(dict: Dict): [unknown, unknown][] {
  const keys = dictKeys(dict);
  spend(keys.length * 8);
  if (!(dict instanceof Map)) return keys.map((key) => [key, dict[key as string]]);
  return [...(dict.originalKeys?.keys() ?? keys)].map((hash, index) => [keys[index], getHashed(dict, hash)]);
}

export function dictItems(dict: Dict): unknown[][] {
  return dictPairs(dict).map((pair) => tuple(pair));
}

export function makeDict(pairs: readonly (readonly unknown[])[]): Dict {
  const dict: HashedMap = new Map();
  const originalKeys = new Map<unknown, unknown>();
  spend(48 + pairs.length * 12);
  for (const [key, value] of pairs) {
    const hash = paidHash(dict, hashKey(key));
    if (!originalKeys.has(hash)) originalKeys.set(hash, key);
    dict.set(hash, value);
  }
  dict.originalKeys = originalKeys;
  return dict;
}

/** A copy in which a key that the dict already has gets another value. */
export function withValue(dict: Dict, key: string, value: unknown): Dict {
  return dict instanceof Map ? Object.assign(new Map(dict), dict).set(key, value) : { ...dict, [key]: value };
}
