// The one path from a value to its parts. It sees own keys and closed tables of names, never a prototype.
import { fail } from "../errors.ts";
import { dictGet, dictHas, getHashed } from "./dict.ts";
import { isDict, isFloat, isInteger, isNumber, isString, isTuple, PyObject, reject, type Str } from "./kinds.ts";
import { length } from "./sequence.ts";
import { cut, offsetOf, rawText, readString } from "./text.ts";

function words(list: string): string[] {
  return list.split(" ");
}

/** Python's method names by type. They are apart from the methods so that looking one up doesn't pull them all in. */
export const METHOD_NAMES: Record<string, string[]> = {
  str: /* @__PURE__ */ words(
    "capitalize casefold center count encode endswith expandtabs find format format_map index isalnum isalpha isascii isdecimal isdigit isidentifier islower isnumeric isprintable isspace istitle isupper join ljust lower lstrip maketrans partition removeprefix removesuffix replace rfind rindex rjust rpartition rsplit rstrip split splitlines startswith strip swapcase title translate upper zfill",
  ),
  list: ["copy", "count", "index"],
  tuple: ["count", "index"],
  dict: ["copy", "fromkeys", "get", "items", "keys", "values"],
  int: ["bit_count", "bit_length", "conjugate"],
  float: ["conjugate", "is_integer"],
};

/** The sandbox makes these undefined, and on a dict they hide a key of the same name. */
export const DICT_MUTATORS = ["clear", "pop", "popitem", "setdefault", "update"];
export const LIST_MUTATORS = ["append", "clear", "extend", "insert", "pop", "remove", "reverse", "sort"];
export const NUMBER_FIELDS = ["real", "imag", "numerator", "denominator"];

/** A method that was looked up without being called on the spot. */
export class BoundMethod extends PyObject {
  readonly type = "method";

  constructor(
    readonly receiver: unknown,
    readonly name: string,
  ) {
    super();
  }

  override equals(other: unknown): boolean {
    return other instanceof BoundMethod && other.receiver === this.receiver && other.name === this.name;
  }
}

export function hasMethod(value: unknown, name: string): boolean {
  let type = "";
  if (isString(value)) type = "str";
  else if (isDict(value)) type = "dict";
  else if (Array.isArray(value)) type = isTuple(value) ? "tuple" : "list";
  else if (isNumber(value)) type = isFloat(value) ? "float" : "int";
  else if (value instanceof PyObject && value.type === "range") type = "tuple";
  return type !== "" && METHOD_NAMES[type].includes(name);
}

function requireDefined(value: unknown): void {
  if (value === undefined) reject("Can't look inside this", value);
}

/** The lookup for a name that no built-in type has as an attribute, where `.name` and `["name"]` agree. */
export function field(value: unknown, name: string): unknown {
  if (isDict(value)) return getHashed(value, name);
  if (isTuple(value)) return value[value.tupleFields?.indexOf(name) as number];
  requireDefined(value);
  return value instanceof PyObject ? value.attribute?.(name) : undefined;
}

/** Python's `getattr`, which never finds a dict's key. */
export function pythonAttribute(value: unknown, name: string): unknown {
  if (hasMethod(value, name)) return new BoundMethod(value, name);
  if (!isNumber(value)) return isDict(value) ? undefined : field(value, name);
  const index = NUMBER_FIELDS.indexOf(name);
  const whole = typeof value === "boolean" ? Number(value) : value;
  return (isFloat(value) ? [value, Object(0)] : [whole, 0, whole, 1])[index];
}

/** `value.name`: an attribute first, then a key. */
export function attribute(value: unknown, name: string): unknown {
  if (!isDict(value) || hasMethod(value, name)) return pythonAttribute(value, name);
  return DICT_MUTATORS.includes(name) ? undefined : dictGet(value, name);
}

/** `value[index]` for a key known to be an integer. */
export function element(value: unknown, index: number): unknown {
  if (Array.isArray(value)) return index < 0 ? value.at(index) : index < value.length ? value[index] : undefined;
  // A request may hold a small integer as a BigInt.
  if (isDict(value)) return getHashed(value, Number.isSafeInteger(Number(index)) ? Number(index) : index);
  requireDefined(value);
  if (!isString(value) && !(value instanceof PyObject && value.item)) return undefined;
  const size = length(value);
  const position = index < 0 ? index + size : index;
  if (position < 0 || position >= size) return undefined;
  if (!isString(value)) return value.item?.(position);
  const text = readString(value);
  return cut(value as Str, offsetOf(text, position), offsetOf(text, position + 1));
}

/** `value[key]`: a key first, then an attribute. */
export function item(value: unknown, key: unknown): unknown {
  if (isDict(value)) {
    if ((Array.isArray(key) && !isTuple(key)) || isDict(key)) return undefined;
    const found = dictGet(value, key);
    if (found !== undefined || dictHas(value, key)) return found;
  } else if (isInteger(key) || typeof key === "boolean") return element(value, Number(key));
  requireDefined(value);
  return isString(key) ? pythonAttribute(value, rawText(key)) : undefined;
}

export function ifUndefined(value: unknown, fallback: unknown): unknown {
  return value === undefined ? fallback : value;
}

/** A method call that the sandbox forbids. */
export function refuseMutation(value: unknown, name: string): never {
  requireDefined(value);
  return fail(`Can't call ${name}(): lists and dicts can't be changed. Build a new one and keep it in a namespace`);
}

const NO_FIELDS: Record<string, unknown> = /* @__PURE__ */ Object.create(null);
const LOOK_UP: ProxyHandler<[unknown]> = { get: ([value], name: string) => field(value, name) };
let plainPrototype: object | undefined;

/** Direct property reads are sound only while nobody has added to Object.prototype, so each render checks. */
export function checkPrototype(): void {
  plainPrototype = Object.prototype;
  for (const _ in {}) plainPrototype = undefined;
}

/**
 * Whether a true value is a plain object. Generated code passes `value.constructor` too: that read tells the engine the
 * value's shape at this one place, which turns a slow call for the prototype into a constant.
 */
export function hasPlainPrototype(value: unknown, _constructor: unknown): boolean {
  return Object.getPrototypeOf(value) === plainPrototype;
}

/**
 * An object on which `[name]` equals `field(value, name)`, for any name that Object.prototype lacks.
 * For a plain object that is the object itself, so generated code gets the engine's inline caches.
 */
export function fields(value: unknown): Record<string, unknown> {
  const isPlain = typeof value === "object" && value !== null && Object.getPrototypeOf(value) === plainPrototype;
  return isPlain ? (value as Record<string, unknown>) : fieldsOfOther(value);
}

function fieldsOfOther(value: unknown): Record<string, unknown> {
  requireDefined(value);
  return typeof value === "object" && value ? (new Proxy([value], LOOK_UP) as never) : NO_FIELDS;
}
