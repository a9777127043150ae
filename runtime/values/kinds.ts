// How Python's kinds of value are told apart. docs/internals/architecture.md has the table.
import { Fault } from "../errors.ts";

export type Kwargs = Map<string, unknown>;
/** A Map whose keys may be hashes, for keys that JavaScript would tell apart but Python doesn't, such as 1 and 1.0. */
export type HashedMap = Map<unknown, unknown> & { originalKeys?: Map<unknown, unknown> };
export type Dict = Record<string, unknown> | HashedMap;
export type Str = string | RichText;

/** A kind that JSON lacks. Each brings its own behaviour, so a module carries only the kinds that it makes. */
export abstract class PyObject {
  abstract readonly type: string;
  repr?(depth: number): Str;
  attribute?(name: string): unknown;
  size?(): number;
  items?(): readonly unknown[];
  item?(index: number): unknown;
  slice?(start: number, stop: number, step: number): unknown;
  has?(value: unknown): boolean;
  equals?(other: unknown): boolean;
  call?(args: unknown[], kwargs: Kwargs): unknown;
}

/** A string that carries more than its characters: Markup, or text that knows its origins. */
export abstract class RichText extends PyObject {
  abstract readonly text: string;
  /** A part of the text, by UTF-16 offsets. */
  abstract cut(start: number, end: number): Str;
  /** The text after a change that is not a cut, such as a change of case. */
  abstract rewrite(change: (text: string) => string): Str;
  /** What Python's `str()` gives: the same text, as anything but Markup. */
  abstract withoutMarkup(): Str;
  /** Joins two strings, one of which is this one. */
  abstract join(left: Str, right: Str): Str;
}

/** A tuple is an array with a mark; a named tuple's mark lists its fields. */
export type Tuple = unknown[] & { tupleFields?: readonly string[] };
const NO_FIELDS: readonly string[] = [];

export function tuple(items: Tuple, fields: readonly string[] = NO_FIELDS): Tuple {
  items.tupleFields = fields;
  return items;
}

export function isTuple(value: unknown): value is Tuple {
  return Array.isArray(value) && (value as Tuple).tupleFields !== undefined;
}

export function isString(value: unknown): value is Str {
  return typeof value === "string" || value instanceof RichText;
}

export function isInteger(value: unknown): value is number | bigint {
  return Number.isSafeInteger(value) || typeof value === "bigint";
}

export function isFloat(value: unknown): boolean {
  return typeof value === "number" ? !Number.isSafeInteger(value) : value instanceof Number;
}

export function isNumber(value: unknown): boolean {
  const type = typeof value;
  return type === "number" || type === "boolean" || type === "bigint" || value instanceof Number;
}

export function isDict(value: unknown): value is Dict {
  return (
    typeof value === "object" &&
    value !== null &&
    !Array.isArray(value) &&
    !(value instanceof PyObject || value instanceof Number)
  );
}

export function typeName(value: unknown): string {
  if (value == null) return value === null ? "None" : "undefined";
  if (value instanceof PyObject) return value.type;
  if (Array.isArray(value)) return isTuple(value) ? "tuple" : "list";
  if (isNumber(value)) return isFloat(value) ? "float" : isInteger(value) ? "int" : "bool";
  return typeof value === "string" ? "str" : isDict(value) ? "dict" : typeof value;
}

/** Fails, naming the operand at fault and what it is. */
export function reject(reason: string, value: unknown, operand = 0): never {
  const type = typeName(value);
  const found = value == null ? type : (/^[aeio]/.test(type) ? "an " : "a ") + type;
  throw new Fault(reason, "runtime", found, operand);
}

/** Fails for two operands that don't go together, blaming the one more likely to be the surprise. */
export function rejectPair(operator: string, left: unknown, right: unknown): never {
  const reason = `Can't use ${operator} on ${typeName(left)} and ${typeName(right)}`;
  const blameLeft = left == null || (right != null && isString(right));
  return blameLeft ? reject(reason, left) : reject(reason, right, 1);
}

/** An argument that Python takes through `__index__`. */
export function asIndex(value: unknown, operand = 1): number {
  return isInteger(value) || typeof value === "boolean" ? Number(value) : reject("Expected an integer", value, operand);
}
