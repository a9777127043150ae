// Calls whose target or arguments are known only at run time.
import { fail } from "./errors.ts";
import { spendItems } from "./limits.ts";
import { findMethod } from "./methods/table.ts";
import { invoke } from "./signature.ts";
import { dictPairs } from "./values/dict.ts";
import { isDict, type Kwargs, PyObject, reject } from "./values/kinds.ts";
import { BoundMethod } from "./values/lookup.ts";
import { iterate } from "./values/sequence.ts";
import { readString } from "./values/text.ts";

export function rejectCall(callee: unknown): never {
  return reject("Can't call this", callee);
}

/** A request's variable hides the built-in function of the same name, and data can't be called. */
export function requireUnhidden(variable: unknown): void {
  if (variable !== undefined) rejectCall(variable);
}

/** Only macros, built-ins and functions given to `compile` can be called: never a function found in data. */
export function call(callee: unknown, args: unknown[], kwargs: Kwargs): unknown {
  if (callee instanceof BoundMethod)
    return invoke(callee.name, findMethod(callee.name), [callee.receiver], args, kwargs);
  return callee instanceof PyObject && callee.call ? callee.call(args, kwargs) : rejectCall(callee);
}

export function keywords(pairs: [string, unknown][]): Kwargs {
  return new Map(pairs);
}

/** Adds `*rest` to the positional arguments. */
export function spreadArguments(args: unknown[], rest: unknown): unknown[] {
  const more = iterate(rest);
  spendItems(more.length);
  return args.concat(more);
}

/** Adds `**rest` to the keyword arguments. */
export function spreadKeywords(kwargs: Kwargs, rest: unknown): Kwargs {
  for (const [key, value] of isDict(rest) ? dictPairs(rest) : reject("** needs a dict", rest, 1)) {
    const name = readString(key, 1);
    if (kwargs.has(name)) fail(`Got two values for "${name}"`);
    kwargs.set(name, value);
  }
  return kwargs;
}
