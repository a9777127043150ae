// What follows `is`.
import { findUserFilter } from "./extensions.ts";
import { findFilter, LEFT_OUT_FILTERS } from "./filters/table.ts";
import { isLower, isUpper } from "./methods/classify.ts";
import { modulo } from "./operators.ts";
import type { Table } from "./signature.ts";
import { equal, greater, greaterOrEqual, isIn, less, lessOrEqual, notEqual } from "./values/compare.ts";
import { hashKey } from "./values/dict.ts";
import { isDict, isFloat, isInteger, isNumber, isString, PyObject, typeName } from "./values/kinds.ts";
import { str } from "./values/print.ts";
import { unwrapRich } from "./values/text.ts";

export function isDivisibleBy(value: unknown, divisor: unknown): boolean {
  return equal(modulo(value, divisor), 0);
}

export function isEven(value: unknown): boolean {
  return isDivisibleBy(value, 2);
}

export function isOdd(value: unknown): boolean {
  return equal(modulo(value, 2), 1);
}

export const isDefined = (value: unknown): boolean => value !== undefined;
export const isUndefined = (value: unknown): boolean => value === undefined;
export const isNone = (value: unknown): boolean => value === null;
export const isTrue = (value: unknown): boolean => value === true;
export const isFalse = (value: unknown): boolean => value === false;
export const isBoolean = (value: unknown): boolean => typeof value === "boolean";
export const isEscaped = (value: unknown): boolean => typeName(value) === "Markup";
export const printsLower = (value: unknown): boolean => isLower(str(value));
export const printsUpper = (value: unknown): boolean => isUpper(str(value));

export function isSequence(value: unknown): boolean {
  if (Array.isArray(value) || isString(value)) return true;
  return value instanceof PyObject ? value.item !== undefined : value === undefined || isDict(value);
}

export function isIterable(value: unknown): boolean {
  return isSequence(value) || (value instanceof PyObject && (value.items !== undefined || value.type === "loop"));
}

export function isCallable(value: unknown): boolean {
  return value === undefined || (value instanceof PyObject && (value.call !== undefined || value.type === "method"));
}

export function isSameAs(value: unknown, other: unknown): boolean {
  return value !== undefined && unwrapRich(value) === unwrapRich(other);
}

export function isFilter(value: unknown): boolean {
  const name = hashKey(value);
  return typeof name === "string" && !!(findFilter(name) || findUserFilter(name) || LEFT_OUT_FILTERS.includes(name));
}

export function isTest(value: unknown): boolean {
  const name = hashKey(value);
  return typeof name === "string" && Object.hasOwn(TESTS, name);
}

export const TESTS: Table = {
  defined: { run: isDefined },
  undefined: { run: isUndefined },
  none: { run: isNone },
  true: { run: isTrue },
  false: { run: isFalse },
  boolean: { run: isBoolean },
  integer: { run: isInteger },
  float: { run: isFloat },
  number: { run: isNumber },
  string: { run: isString },
  mapping: { run: isDict },
  sequence: { run: isSequence },
  iterable: { run: isIterable },
  callable: { run: isCallable },
  escaped: { run: isEscaped },
  lower: { run: printsLower },
  upper: { run: printsUpper },
  odd: { run: isOdd },
  even: { run: isEven },
  filter: { run: isFilter },
  test: { run: isTest },
  divisibleby: { run: isDivisibleBy, params: ["num"] },
  sameas: { run: isSameAs, params: ["other"] },
  in: { run: isIn, params: ["seq"] },
  eq: { run: equal, params: ["b"], positional: true },
  ne: { run: notEqual, params: ["b"], positional: true },
  lt: { run: less, params: ["b"], positional: true },
  le: { run: lessOrEqual, params: ["b"], positional: true },
  gt: { run: greater, params: ["b"], positional: true },
  ge: { run: greaterOrEqual, params: ["b"], positional: true },
  "==": { run: equal, params: ["b"], positional: true },
  equalto: { run: equal, params: ["b"], positional: true },
  "!=": { run: notEqual, params: ["b"], positional: true },
  "<": { run: less, params: ["b"], positional: true },
  lessthan: { run: less, params: ["b"], positional: true },
  "<=": { run: lessOrEqual, params: ["b"], positional: true },
  ">": { run: greater, params: ["b"], positional: true },
  greaterthan: { run: greater, params: ["b"], positional: true },
  ">=": { run: greaterOrEqual, params: ["b"], positional: true },
};
