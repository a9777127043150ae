// What a counted loop runs over, without building the objects that Python would.
import { selectItems } from "../../runtime/filters/higher-order.ts";
import { dictSort, sortedPairs } from "../../runtime/filters/ordering.ts";
import { itemStream, pairsOf, reverse } from "../../runtime/filters/sequences.ts";
import { asDict, itemsView, keysView, valuesView } from "../../runtime/methods/collections.ts";
import type { Helper } from "../../runtime/signature.ts";
import { truthy } from "../../runtime/values/compare.ts";
import { dictPairs } from "../../runtime/values/dict.ts";
import { makeRange } from "../../runtime/values/iterables.ts";
import { isTailOfList, iterate, sliceFrom } from "../../runtime/values/sequence.ts";
import { makesStream } from "../analyze/effects.ts";
import { hasSpread } from "../analyze/escapes.ts";
import { BOOLEAN, DATA, hasType, INDEX, INTEGER, inherited, LIST, OTHER, STREAM } from "../analyze/types.ts";
import type { Expression, Statement, StatementOf } from "../syntax/ast.ts";
import { checkUnhidden } from "./calls.ts";
import type { Context } from "./context.ts";
import { lowerExpression } from "./expressions.ts";
import { array, choose, helper, literal, operate, property, type Value } from "./ir.ts";
import { checkedCall } from "./order.ts";

export interface Items {
  count: Value;
  at(index: Value): Value;
  /** Whether an item passes the selections that were made part of the loop. */
  passes?(item: Value): Value;
}

/** The items of a direct call of `range`, which nothing else can read, and which no turn can change. */
export function rangeItems(cx: Context, node: Expression): Items | undefined {
  if (node.kind !== "call" || cx.variables.builtinName(node.callee) !== "range") return undefined;
  const { positional, keywords } = node.args;
  if (hasSpread(node.args) || keywords.length || positional.length < 1 || positional.length > 3) return undefined;
  const given = positional.map((part) => lowerExpression(cx, part));
  const [start, stop, step = literal(1)] = given.length > 1 ? given : [literal(0), given[0]];
  const site = cx.site(node.at, given.length > 1 ? positional : [positional[0], positional[0]]);
  const check = checkUnhidden(cx, node.callee, "range");
  const made = checkedCall(cx, check, [start, stop, step], (args) => helper(makeRange, args, OTHER, site));
  const range = cx.hold(made, "range");
  const type = hasType(start, INDEX) && hasType(step, INDEX) ? INDEX : INTEGER;
  cx.cost += 8;
  return {
    count: property(range, "count", INDEX),
    at: (index) =>
      operate(property(range, "start", type), "+", operate(index, "*", property(range, "step", type), type), type),
  };
}

/** A dict's items as plain pairs. They aren't tuples, so this is only for a loop that takes each apart. */
export function asPairs(value: Value): Value {
  if (value.op !== "helper") return value;
  const type = LIST | inherited(value.args);
  if (value.helper === itemsView) return helper(dictPairs, [{ ...value, helper: asDict }], type);
  if (value.helper === itemStream) return { ...value, helper: pairsOf, type };
  return value.helper === dictSort ? { ...value, helper: sortedPairs } : value;
}

function hasBreak(body: Statement[]): boolean {
  return body.some((node) => {
    if (node.kind === "if") return node.branches.some((branch) => hasBreak(branch.body)) || hasBreak(node.otherwise);
    if (node.kind === "for") return hasBreak(node.otherwise);
    return node.kind === "with" || node.kind === "capture" ? hasBreak(node.body) : node.kind === "break";
  });
}

/** What gives items that are all settled before the first is read. */
const SETTLED = new Set<Helper>([reverse, itemStream, itemsView, keysView, valuesView, dictSort]);

/**
 * Whether the loop may read all its items before its first turn. A generator allows that only if it has no other reader,
 * the body can't change what it yields, and the body can't stop or raise before an item on which it would fail.
 */
export function canReadAhead(cx: Context, node: StatementOf<"for">, value: Value): boolean {
  if (!(value.type & STREAM && value.type & OTHER) || (value.op === "helper" && SETTLED.has(value.helper))) return true;
  const { effects } = cx.traits;
  if (effects.keepsStreams) return false;
  if (!makesStream(node.items)) return true;
  return !(effects.keepsObjects || effects.hasCall(node, (method) => cx.traits.mayHide(method)) || hasBreak(node.body));
}

/**
 * The items of `list|select(…)|reject(…)`, each tested as its turn comes, just as the generators would.
 * They include those that will be left out, so this is for a loop that doesn't look at its length or its other items.
 */
export function selectedItems(cx: Context, node: StatementOf<"for">, value: Value): Items | undefined {
  const tests: Value[] = [];
  let [source, items] = [value, node.items];
  while (source.op === "helper" && source.helper === selectItems && items.kind === "filter") {
    tests.unshift(source.args[1]);
    [source, items] = [source.args[0], items.value];
  }
  if (!tests.length || !canReadAhead(cx, { ...node, items }, source)) return undefined;
  const [first, again] = cx.share(source);
  const list = listItems(cx, choose(helper(truthy, [first], BOOLEAN), again, array([])), items);
  const callees = tests.map((test) => cx.hold(test, "keeps"));
  const site = cx.site(node.items.at, [items]);
  const passes = (item: Value): Value =>
    callees
      .map((callee): Value => ({ op: "invoke", callee, args: [item], site, type: BOOLEAN }))
      .reduce((left, right) => operate(left, "&&", right));
  return { ...list, passes };
}

/** The items of `value[from:]`, which are read in place if it is a list. */
function tailItems(cx: Context, tail: Extract<Value, { op: "helper" }>, node: Expression): Items {
  const args = tail.args.map((part) => cx.hold(part));
  const isInPlace = cx.hold(helper(isTailOfList, args, BOOLEAN));
  const copy = helper(iterate, [{ ...tail, args }], LIST, cx.site(node.start, [node]));
  const list = cx.hold(choose(isInPlace, args[0], copy), "items");
  const skipped = cx.hold(choose(isInPlace, args[1], literal(0)));
  return {
    count: operate(property(list, "length", INDEX), "-", skipped, INDEX),
    at: (index) => property(list, operate(index, "+", skipped, INDEX), DATA | inherited([tail])),
  };
}

export function listItems(cx: Context, value: Value, node: Expression): Items {
  if (value.op === "helper" && value.helper === sliceFrom) return tailItems(cx, value, node);
  const list = cx.hold(
    hasType(value, LIST) ? value : helper(iterate, [value], LIST, cx.site(node.start, [node])),
    "items",
  );
  return { count: property(list, "length", INDEX), at: (index) => property(list, index, DATA | inherited([value])) };
}
