import { fail } from "../errors.ts";
import { formatBraces, formatMap } from "../format/braces.ts";
import { positive } from "../operators.ts";
import { type Builtin, findIn, type Table } from "../signature.ts";
import { isFloat, reject } from "../values/kinds.ts";
import { hasMethod } from "../values/lookup.ts";
import { bitLength, toBigInt } from "../values/numbers.ts";
import { CASE_METHODS } from "./case.ts";
import { CLASSIFY_METHODS } from "./classify.ts";
import { COLLECTION_METHODS } from "./collections.ts";
import { PAD_METHODS } from "./pad.ts";
import { SEARCH_METHODS } from "./search.ts";
import { SPLIT_METHODS } from "./split.ts";
import { TRANSLATE_METHODS } from "./translate.ts";

export function countBits(value: unknown): number {
  return bitLength(hasMethod(value, "bit_length") ? toBigInt(value) : reject("Expected an integer", value));
}

export function countOnes(value: unknown): number {
  return countBits(value) && toBigInt(value).toString(2).replace(/[-0]/g, "").length;
}

export function isWholeFloat(value: unknown): boolean {
  return isFloat(value) ? Number.isInteger(Number(value)) : reject("Expected a float", value);
}

export function encodeBytes(): never {
  return fail("chatc leaves out str.encode, since it has no bytes");
}

const OTHER_METHODS: Table = {
  format: { run: formatBraces, variadic: true, returns: "string" },
  format_map: { run: formatMap, params: ["mapping"], positional: true, returns: "string" },
  encode: { run: encodeBytes, variadic: true },
  bit_length: { run: countBits, returns: "index" },
  bit_count: { run: countOnes, returns: "index" },
  conjugate: { run: positive },
  is_integer: { run: isWholeFloat, returns: "boolean" },
};

/** The method for any name in METHOD_NAMES. Each one checks its receiver's type itself. */
export function findMethod(name: string): Builtin {
  const tables = [SPLIT_METHODS, SEARCH_METHODS, COLLECTION_METHODS, CASE_METHODS, CLASSIFY_METHODS, PAD_METHODS];
  return findIn([...tables, TRANSLATE_METHODS, OTHER_METHODS], name) as Builtin;
}
