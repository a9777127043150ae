// Truth, equality, order and membership.
import { descend, spend } from "../limits.ts";
import { dictGet, dictHas, dictKeys, hasHashed } from "./dict.ts";
import { findText, haystack } from "./find-text.ts";
import { isDict, isNumber, isString, isTuple, PyObject, reject, rejectPair } from "./kinds.ts";
import { iterate } from "./sequence.ts";
import { hasSurrogates, rawText, readString } from "./text.ts";

export function truthy(value: unknown): boolean {
  if (typeof value !== "object") return !!value || Number.isNaN(value);
  if (Array.isArray(value)) return value.length > 0;
  return value !== null && objectIsTruthy(value);
}

function objectIsTruthy(value: object): boolean {
  if (isString(value)) return rawText(value) !== "";
  if (value instanceof PyObject) return value.size?.() !== 0;
  return isDict(value) ? dictKeys(value).length > 0 : Number(value) !== 0;
}

/** A number as a primitive that JavaScript's `<` and `>` compare exactly, whatever the other side's type. */
function comparable(value: unknown): number | bigint {
  if (typeof value !== "bigint") return +(value as number);
  spend(64);
  return value;
}

export function equal(left: unknown, right: unknown): boolean {
  return typeof left === "number" && typeof right === "number" ? left === right : equalWithin(left, right, 0);
}

/** `equal` for values that lie `depth` levels inside others. */
export function equalWithin(left: unknown, right: unknown, depth: number): boolean {
  if (isString(left)) {
    return isString(right) && rawText(left).length === rawText(right).length && readString(left) === rawText(right);
  }
  if (isNumber(left)) return isNumber(right) && order(left, right, "==") === 0;
  if (left === right) return true;
  if (Array.isArray(left)) {
    if (!Array.isArray(right) || left.length !== right.length || isTuple(left) !== isTuple(right)) return false;
    return left.every((item, index) => equalWithin(item, right[index], descend(depth)));
  }
  if (left instanceof PyObject) return left.equals?.(right) ?? false;
  if (!isDict(left) || !isDict(right)) return false;
  const keys = dictKeys(left);
  return (
    keys.every((key) => equalWithin(dictGet(left, key), dictGet(right, key), descend(depth)) && dictHas(right, key)) &&
    keys.length === dictKeys(right).length
  );
}

/** Python orders by code point, JavaScript by UTF-16 unit; they differ only where a surrogate decides. */
export function orderText(left: string, right: string): number {
  if (left === right) return 0;
  if (!hasSurrogates(left) && !hasSurrogates(right)) return left < right ? -1 : 1;
  let offset = 0;
  while (left.codePointAt(offset) === right.codePointAt(offset)) offset++;
  return (left.codePointAt(offset) ?? -1) - (right.codePointAt(offset) ?? -1);
}

/** Negative, zero or positive; NaN when the two have no order, as with a float NaN. */
export function order(left: unknown, right: unknown, operator = "<", depth = 0): number {
  if (isNumber(left)) return orderNumbers(left, right, operator);
  if (isString(left) && isString(right)) return orderText(readString(left), readString(right));
  if (!Array.isArray(left) || !Array.isArray(right) || isTuple(left) !== isTuple(right)) {
    return rejectPair(operator, left, right);
  }
  for (let index = 0; index < left.length && index < right.length; index++) {
    if (!equalWithin(left[index], right[index], descend(depth)))
      return order(left[index], right[index], operator, depth + 1);
  }
  return left.length - right.length;
}

/** `order` where one side is known to be a number, so that the other must be one too. */
export function orderNumbers(left: unknown, right: unknown, operator: string): number {
  if (!isNumber(left) || !isNumber(right)) rejectPair(operator, left, right);
  const a = comparable(left);
  const b = comparable(right);
  return a < b ? -1 : a > b ? 1 : a <= b ? 0 : Number.NaN;
}

export function notEqual(left: unknown, right: unknown): boolean {
  return !equal(left, right);
}

export function less(left: unknown, right: unknown): boolean {
  return typeof left === "number" && typeof right === "number" ? left < right : order(left, right, "<") < 0;
}

export function lessOrEqual(left: unknown, right: unknown): boolean {
  return typeof left === "number" && typeof right === "number" ? left <= right : order(left, right, "<=") <= 0;
}

export function greater(left: unknown, right: unknown): boolean {
  return typeof left === "number" && typeof right === "number" ? left > right : order(left, right, ">") > 0;
}

export function greaterOrEqual(left: unknown, right: unknown): boolean {
  return typeof left === "number" && typeof right === "number" ? left >= right : order(left, right, ">=") >= 0;
}

function itemsIn(container: unknown): readonly unknown[] {
  return container === null || isNumber(container)
    ? reject("Can't look inside this", container, 1)
    : iterate(container);
}

export function isIn(needle: unknown, container: unknown): boolean {
  if (isString(container)) return findText(haystack(container), readString(needle)) >= 0;
  if (isDict(container)) return dictHas(container, needle);
  if (container instanceof PyObject && container.has) return container.has(needle);
  return itemsIn(container).some((item) => equalWithin(item, needle, descend(0)));
}

/** `isIn` for a literal of at most ENGINE_NEEDLE units, which needs no comparison of structures. */
export function isTextIn(needle: string, container: unknown): boolean {
  if (isString(container)) return haystack(container).includes(needle);
  if (isDict(container)) return hasHashed(container, needle);
  if (container instanceof PyObject && container.has) return container.has(needle);
  return itemsIn(container).some((item) => descend(0) && isString(item) && readString(item) === needle);
}
