// Calls from a template into the caller's own filters and globals, which see ordinary JavaScript values.
import { environment, type UserFunction } from "./environment.ts";
import { fail, TemplateError } from "./errors.ts";
import { descend } from "./limits.ts";
import { dictPairs, makeDict } from "./values/dict.ts";
import { isDict, isString, type Kwargs, PyObject, type RichText } from "./values/kinds.ts";
import { readString, rewrite, withoutMarkup } from "./values/text.ts";

function toHost(value: unknown, traced: RichText[], depth: number): unknown {
  if (isString(value)) {
    const inner = withoutMarkup(value);
    if (typeof inner !== "string") traced.push(inner);
    return readString(value);
  }
  if (value instanceof Number) return Number(value);
  const convert = (item: unknown): unknown => toHost(item, traced, descend(depth));
  if (Array.isArray(value)) return value.map(convert);
  if (value instanceof PyObject) return value.items?.().map(convert);
  if (!(value instanceof Map)) return value;
  const pairs = dictPairs(value).map((pair) => pair.map(convert) as [unknown, unknown]);
  return pairs.every(([key]) => typeof key === "string") ? Object.fromEntries(pairs) : new Map(pairs);
}

/** We can't see what a function did with traced text, so all the text it returns counts as coming from `origin`. */
function withOrigin(value: unknown, origin: RichText, depth: number): unknown {
  if (typeof value === "string") return rewrite(origin, () => value);
  const convert = (item: unknown): unknown => withOrigin(item, origin, descend(depth));
  if (Array.isArray(value)) return value.map(convert);
  return isDict(value) ? makeDict(dictPairs(value).map((pair) => pair.map(convert))) : value;
}

function callUser(name: string, run: UserFunction, args: unknown[], kwargs: Kwargs): unknown {
  const traced: RichText[] = [];
  const given = toHost(kwargs.size ? [...args, makeDict([...kwargs])] : args, traced, 0) as unknown[];
  let result: unknown;
  try {
    result = run(...given);
  } catch (error) {
    if (error instanceof TemplateError) throw error;
    fail(`${name} threw ${error}`);
  }
  if (!traced.length) return result;
  // The longest text stands for them all: a role, which tokenizing trusts, is short.
  return withOrigin(
    result,
    traced.reduce((a, b) => (b.text.length > a.text.length ? b : a)),
    0,
  );
}

export function findUserFilter(name: string): UserFunction | undefined {
  const { filters = {} } = environment.extensions;
  return Object.hasOwn(filters, name) ? filters[name] : undefined;
}

export function userFilter(name: string, value: unknown, args: unknown[], kwargs: Kwargs): unknown {
  return callUser(name, findUserFilter(name) as UserFunction, [value, ...args], kwargs);
}

/** A function as a template's value. */
export class Callable extends PyObject {
  readonly type = "function";

  constructor(override readonly call: (args: unknown[], kwargs: Kwargs) => unknown) {
    super();
  }
}

export function userGlobal(name: string): unknown {
  const value = environment.extensions.globals?.[name];
  if (typeof value !== "function") return value;
  return new Callable((args, kwargs) => callUser(name, value as UserFunction, args, kwargs));
}
