// What a counted loop runs over, without building the objects that Python would.
import { dictSort, sortedPairs } from "../../runtime/filters/ordering.ts";
import { itemStream, pairsOf } from "../../runtime/filters/sequences.ts";
import { asDict, itemsView } from "../../runtime/methods/collections.ts";
import { dictPairs } from "../../runtime/values/dict.ts";
import { makeRange } from "../../runtime/values/iterables.ts";
import { iterate } from "../../runtime/values/sequence.ts";
import { hasSpread } from "../analyze/escapes.ts";
import { DATA, hasType, INDEX, INTEGER, inherited, LIST, OTHER } from "../analyze/types.ts";
import type { Expression } from "../syntax/ast.ts";
import { checkUnhidden } from "./calls.ts";
import type { Context } from "./context.ts";
import { lowerExpression } from "./expressions.ts";
import { helper, literal, operate, property, type Value } from "./ir.ts";

export interface Items {
  count: Value;
  at(index: Value): Value;
}

/** The items of a direct call of `range`. */
export function rangeItems(cx: Context, node: Expression): Items | undefined {
  if (node.kind !== "call" || cx.variables.builtinName(node.callee) !== "range") return undefined;
  const { positional, keywords } = node.args;
  if (hasSpread(node.args) || keywords.length || positional.length < 1 || positional.length > 3) return undefined;
  cx.run(checkUnhidden(cx, node.callee, "range"));
  const given = positional.map((part) => lowerExpression(cx, part));
  const [start, stop, step = literal(1)] = given.length > 1 ? given : [literal(0), given[0]];
  const site = cx.site(node.at, given.length > 1 ? positional : [positional[0], positional[0]]);
  const range = cx.hold(helper(makeRange, [start, stop, step], OTHER, site), "range");
  const type = hasType(start, INDEX) && hasType(step, INDEX) ? INDEX : INTEGER;
  cx.cost += 8;
  return {
    count: property(range, "count", INDEX),
    at: (index) =>
      operate(property(range, "start", type), "+", operate(index, "*", property(range, "step", type), type), type),
  };
}

/** A dict's items as plain pairs, for a loop that only takes them apart. */
export function asPairs(value: Value): Value {
  if (value.op !== "helper") return value;
  const type = LIST | inherited(value.args);
  if (value.helper === itemsView) return helper(dictPairs, [{ ...value, helper: asDict }], type);
  if (value.helper === itemStream) return { ...value, helper: pairsOf, type };
  return value.helper === dictSort ? { ...value, helper: sortedPairs } : value;
}

export function listItems(cx: Context, value: Value, node: Expression): Items {
  const list = cx.hold(
    hasType(value, LIST) ? value : helper(iterate, [value], LIST, cx.site(node.start, [node])),
    "items",
  );
  return { count: property(list, "length", INDEX), at: (index) => property(list, index, DATA | inherited([value])) };
}
