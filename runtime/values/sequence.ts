// Length, iteration, unpacking and slices.
import { fail } from "../errors.ts";
import { spendItems } from "../limits.ts";
import { dictKeys } from "./dict.ts";
import { asIndex, isDict, isString, isTuple, PyObject, reject, type Str, tuple } from "./kinds.ts";
import { characters, countPoints, cut, glueAll, offsetOf, readString, withoutMarkup } from "./text.ts";

export function length(value: unknown): number {
  return Array.isArray(value) ? value.length : lengthOfOther(value);
}

function lengthOfOther(value: unknown): number {
  if (isString(value)) return countPoints(readString(value));
  if (value instanceof PyObject && value.size) return value.size();
  return value === undefined || isDict(value) ? iterate(value).length : reject("Can't take the length of this", value);
}

/** Everything that a loop over the value would see. This uses a generator up. */
export function iterate(value: unknown): readonly unknown[] {
  return Array.isArray(value) ? value : iterateOther(value);
}

function iterateOther(value: unknown): readonly unknown[] {
  if (value === undefined) return [];
  if (isString(value)) return characters(withoutMarkup(value));
  if (isDict(value)) return dictKeys(value);
  return value instanceof PyObject && value.items ? value.items() : reject("Can't loop over this", value);
}

export function unpack(value: unknown, count: number): readonly unknown[] {
  const items = iterate(value);
  return items.length === count ? items : fail(`Can't unpack ${items.length} values into ${count} names`);
}

function clampBound(bound: unknown, size: number, step: number, fallback: number): number {
  if (bound === null) return fallback;
  const index = asIndex(bound);
  return index < 0 ? Math.max(index + size, step < 0 ? -1 : 0) : Math.min(index, step < 0 ? size - 1 : size);
}

function pick<T>(items: readonly T[], start: number, stop: number, step: number): T[] {
  spendItems(Math.max(0, Math.ceil((stop - start) / step)));
  if (step === 1) return items.slice(start, stop);
  const picked: T[] = [];
  for (let index = start; step > 0 ? index < stop : index > stop; index += step) picked.push(items[index]);
  return picked;
}

/** Whether `value[from:]` has just the items of a list or tuple from that index on. */
export function isTailOfList(value: unknown, from: number): value is unknown[] {
  return Array.isArray(value) && from >= 0 && from <= value.length;
}

/** `value[from:]` for an integer, which is how templates take the system message off a chat. */
export function sliceFrom(value: unknown, from: number): unknown {
  if (isTuple(value) || !isTailOfList(value, from)) return slice(value, from, null, null);
  spendItems(value.length - from);
  return value.slice(from);
}

/** `value[from:to:by]`, with None for each part that is left out. */
export function slice(value: Str, from: unknown, to: unknown, by: unknown): Str;
export function slice(value: unknown, from: unknown, to: unknown, by: unknown): unknown;
export function slice(value: unknown, from: unknown, to: unknown, by: unknown): unknown {
  const sliceable = Array.isArray(value) || isString(value) || (value instanceof PyObject && value.slice);
  const size = sliceable ? length(value) : reject("Can't slice this", value);
  const step = (by === null ? 1 : asIndex(by)) || fail("A slice's step can't be zero");
  const start = clampBound(from, size, step, step < 0 ? size - 1 : 0);
  const stop = clampBound(to, size, step, step < 0 ? -1 : size);
  if (Array.isArray(value)) {
    const items = pick(value, start, stop, step);
    return isTuple(value) ? tuple(items) : items;
  }
  if (!isString(value)) return (value as PyObject).slice?.(start, stop, step);
  const text = readString(value);
  if (step === 1) return cut(value, offsetOf(text, start), offsetOf(text, Math.max(start, stop)));
  const picked: Str[] = pick(characters(value), start, stop, step);
  return picked.length ? glueAll(picked, cut(value, 0, 0)) : cut(value, 0, 0);
}
