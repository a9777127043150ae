import { fail } from "./errors.ts";
import type { Kwargs } from "./values/kinds.ts";

// biome-ignore lint/suspicious/noExplicitAny: each helper declares its own parameters
export type Helper = (...args: any[]) => unknown;

/** A name, or a name and its default. */
export type Parameter = string | readonly [name: string, fallback: unknown];

/** A filter, test, method or global. The compiler binds its arguments, so `run` takes them all by position. */
export interface Builtin {
  /** Must be exported from helpers.ts, which is where generated code finds it. */
  run: Helper;
  /** The parameters after the filtered value or the receiver. */
  params?: readonly Parameter[];
  /** Takes no keyword arguments, like most of Python's own methods. */
  positional?: true;
  /** `run` gets a list and a Map of whatever was passed, in place of bound parameters. */
  variadic?: true;
  /** Lets the compiler skip checks on the result. "string" also covers rich text, given rich text. */
  returns?: "string" | "index" | "boolean" | "list" | "stream" | "markup";
}

export type Table = Record<string, Builtin>;

export function findIn(tables: readonly Table[], name: string): Builtin | undefined {
  return tables.find((table) => Object.hasOwn(table, name))?.[name];
}

/** Puts arguments in the order of the parameters. They are values at run time, and expressions in the compiler. */
export function bind<T>(
  name: string,
  builtin: Builtin,
  args: T[],
  kwargs: Map<string, T>,
  wrap: (fallback: unknown) => T,
): T[] {
  const params = (builtin.params ?? []).map((param) => (typeof param === "string" ? [param] : param));
  if (args.length > params.length) fail(`${name} takes at most ${params.length} arguments, but got ${args.length}`);
  for (const key of kwargs.keys()) {
    const position = params.findIndex((param) => param[0] === key);
    if (position < 0 || builtin.positional) fail(`${name} takes no keyword argument "${key}"`);
    if (position < args.length) fail(`${name} got two values for "${key}"`);
  }
  return params.map((param, position) => {
    if (position < args.length) return args[position];
    if (kwargs.has(param[0])) return kwargs.get(param[0]) as T;
    return param.length > 1 ? wrap(param[1]) : fail(`${name} needs the argument "${param[0]}"`);
  });
}

/** Calls a built-in that was picked at run time. `receiver` holds the filtered value or receiver, if there is one. */
export function invoke(name: string, builtin: Builtin, receiver: unknown[], args: unknown[], kwargs: Kwargs): unknown {
  if (builtin.variadic) return builtin.run(...receiver, args, kwargs);
  return builtin.run(...receiver, ...bind(name, builtin, args, kwargs, (fallback) => fallback));
}
