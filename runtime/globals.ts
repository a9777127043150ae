import { environment } from "./environment.ts";
import { fail } from "./errors.ts";
import { Callable } from "./extensions.ts";
import { strftime } from "./format/strftime.ts";
import { invoke, type Table } from "./signature.ts";
import { dictPairs, makeDict } from "./values/dict.ts";
import { makeRange, type Range } from "./values/iterables.ts";
import { type Dict, isDict, type Kwargs, PyObject, reject, type Str, tuple } from "./values/kinds.ts";
import { BoundMethod } from "./values/lookup.ts";
import { Namespace } from "./values/namespace.ts";
import { str } from "./values/print.ts";
import { iterate, unpack } from "./values/sequence.ts";
import { readString, rewrite, withoutMarkup } from "./values/text.ts";

export function raiseException(message: unknown): never {
  return fail(readString(str(message)), "raised");
}

export function strftimeNow(format: unknown): Str {
  const now = environment.now ?? new Date();
  return withoutMarkup(rewrite(format, (text) => strftime(text, now)));
}

export function range(args: unknown[], kwargs: Kwargs): Range {
  if (kwargs.size || args.length < 1 || args.length > 3) fail("range takes one to three positional arguments");
  return args.length === 1 ? makeRange(0, args[0], 1) : makeRange(args[0], args[1], args.length > 2 ? args[2] : 1);
}

function dictFrom(args: unknown[], kwargs: Kwargs): Dict {
  if (args.length > 1) fail("Expected at most one positional argument");
  const [first = args.length ? reject("Expected a dict or pairs", undefined) : []] = args;
  return makeDict([...(isDict(first) ? dictPairs(first) : iterate(first).map((pair) => unpack(pair, 2))), ...kwargs]);
}

/** transformers' `dict` is an object's method, so Python has already bound `self`. */
export function dict(args: unknown[], kwargs: Kwargs): Dict {
  return kwargs.has("self") ? fail("dict can't take a keyword named self") : dictFrom(args, kwargs);
}

export function namespace(args: unknown[], kwargs: Kwargs): Namespace {
  return new Namespace(dictFrom(args, kwargs));
}

function withoutArguments(name: string, run: () => unknown): Callable {
  return new Callable((args, kwargs) => invoke(name, { run }, [], args, kwargs));
}

class Cycler extends PyObject {
  readonly type = "cycler";
  private position = 0;

  constructor(private readonly values: unknown[]) {
    super();
  }

  private moveTo(position: number, result: unknown): unknown {
    this.position = position % this.values.length;
    return result;
  }

  override attribute(name: string): unknown {
    if (name === "next") return withoutArguments(name, () => this.moveTo(this.position + 1, this.attribute("current")));
    if (name === "reset") return withoutArguments(name, () => this.moveTo(0, null));
    if (name === "current") return this.values[this.position];
    if (name === "items") return tuple([...this.values]);
    return name === "pos" ? this.position : undefined;
  }
}

export function cycler(args: unknown[], kwargs: Kwargs): PyObject {
  return args.length && !kwargs.size ? new Cycler(args) : fail("cycler takes one or more positional arguments");
}

export function joiner(separator: unknown): Callable {
  let calls = 0;
  const attribute = (name: string): unknown => (name === "used" ? calls > 0 : name === "sep" ? separator : undefined);
  const join = withoutArguments("A joiner", () => (calls++ ? separator : ""));
  return Object.assign(join, { attribute });
}

export function lipsum(): never {
  return fail("chatc leaves out lipsum, whose output is random");
}

export const GLOBALS: Table = {
  raise_exception: { run: raiseException, params: ["message"], returns: "string" },
  strftime_now: { run: strftimeNow, params: ["format"], returns: "string" },
  range: { run: range, variadic: true },
  dict: { run: dict, variadic: true },
  namespace: { run: namespace, variadic: true },
  cycler: { run: cycler, variadic: true },
  joiner: { run: joiner, params: [["sep", ", "]] },
  lipsum: { run: lipsum, variadic: true },
};

/** transformers' `dict` is not the type, and has only this of its methods. */
const dictAttribute = (name: string): unknown => (name === "fromkeys" ? new BoundMethod({}, name) : undefined);

/** A global that is used as a value, or called in a way that the compiler can't bind. */
export function builtinGlobal(name: string): Callable {
  const global = new Callable((args, kwargs) => invoke(name, GLOBALS[name], [], args, kwargs));
  return name === "dict" ? Object.assign(global, { attribute: dictAttribute }) : global;
}
