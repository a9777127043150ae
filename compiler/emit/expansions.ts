// The usual case of the commonest helpers, written out where they are called. V8 inlines only so much into one
// function, and a template's function calls dozens. Each expansion gives just what the call would.
import { mappedList, selectedList } from "../../runtime/filters/higher-order.ts";
import { meter, spend } from "../../runtime/limits.ts";
import { addend } from "../../runtime/operators.ts";
import type { Helper } from "../../runtime/signature.ts";
import { truthy } from "../../runtime/values/compare.ts";
import { element, fields, hasPlainPrototype, ifUndefined } from "../../runtime/values/lookup.ts";
import { softStr, str } from "../../runtime/values/print.ts";
import { iterate, length } from "../../runtime/values/sequence.ts";
import { isInert, type Value } from "../lower/ir.ts";
import { type Code, js } from "./code.ts";

export type Call = Extract<Value, { op: "helper" }>;

export interface CallParts {
  /** Evaluates the first argument into `held`. Nothing that may change it is evaluated before its last use. */
  first: Code;
  /** The call itself, on `held` and the other arguments. */
  general(): Code;
  print(value: Value): Code;
  nameOf(helper: unknown): Code;
}

type Expansion = (parts: CallParts, call: Call) => Code;

/** The template's function has it as its second parameter. Any other object's property may be a `loop`'s, and run code. */
function isDefaults(value: Value): boolean {
  return value.op === "local" && !value.local.owner.parent && value.local.slot === 1;
}

/** Whether evaluating it does nothing and leaves `held` alone, so that it may be skipped. */
function isSkippable(value: Value): boolean {
  if (value.op === "property") return isDefaults(value.object) && isInert(value.key);
  return isInert(value) || value.op === "function" || (value.op === "array" && !value.items.length);
}

const keepsStrings: Expansion = ({ first, general }) => js`typeof ${first} === "string" ? held : ${general()}`;
const skipsUndefined: Expansion = ({ first, general }) => js`${first} === undefined ? [] : ${general()}`;

const EXPANSIONS = new Map<Helper, Expansion>([
  [str, keepsStrings],
  [softStr, keepsStrings],
  [addend, keepsStrings],
  [mappedList, skipsUndefined],
  [selectedList, skipsUndefined],
  [iterate, ({ first, general }) => js`Array.isArray(${first}) ? held : ${general()}`],
  [length, ({ first, general }) => js`Array.isArray(${first}) ? held.length : ${general()}`],
  [ifUndefined, ({ first, print }, { args }) => js`${first} === undefined ? ${print(args[1])} : held`],
  [
    truthy,
    ({ first, general }) =>
      js`${first} === true || held !== false && held !== undefined && held !== null &&
(typeof held === "string" ? held !== "" : ${general()})`,
  ],
  [
    fields,
    ({ first, general, nameOf }) =>
      js`${first} && ${nameOf(hasPlainPrototype)}(held, held.constructor) ? held : ${general()}`,
  ],
  [
    element,
    ({ first, general, print }, { args }) => {
      const index = print(args[1]);
      return js`Array.isArray(${first}) && ${index} >= 0 && ${index} < held.length ? held[${index}] : ${general()}`;
    },
  ],
  [
    spend,
    // The site is kept either way, since it is blamed for a later failure that has none of its own.
    ({ print, nameOf }, { args, site = 0 }) =>
      js`at = ${site}, (${nameOf(meter)}.work -= ${print(args[0])}) < 0 && ${nameOf(spend)}(0)`,
  ],
]);

export function expansionOf({ helper, args }: Call): Expansion | undefined {
  return args.slice(1).every(isSkippable) ? EXPANSIONS.get(helper) : undefined;
}
