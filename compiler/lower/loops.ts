import { advanceLoop, loopItem, makeLoop } from "../../runtime/values/loop.ts";
import { attributesUsed } from "../analyze/escapes.ts";
import type { Variable } from "../analyze/scopes.ts";
import { BOOLEAN, DATA, INDEX, inherited, OTHER } from "../analyze/types.ts";
import type { Expression, Statement, StatementOf, Target } from "../syntax/ast.ts";
import { assignTo } from "./assignments.ts";
import type { Context } from "./context.ts";
import { withEarlyExits } from "./early-exits.ts";
import { lowerCondition, lowerExpression, tupleOf } from "./expressions.ts";
import { assign, choose, helper, literal, load, missing, not, operate, type Value } from "./ir.ts";
import { asPairs, canReadAhead, type Items, listItems, rangeItems, selectedItems } from "./loop-items.ts";
import { defineWriter } from "./macros.ts";
import { asEagerList } from "./shortcuts.ts";
import { lowerBody, lowerFrame } from "./statements.ts";
import type { Binding } from "./variables.ts";

type For = StatementOf<"for">;

/** Steps for one turn of a loop, beside its body. */
const TURN_COST = 4;

const plus = (value: Value, amount: number): Value =>
  operate(value, amount < 0 ? "-" : "+", literal(Math.abs(amount)), INDEX);
const neighbour = (exists: Value, item: Value): Value => choose(exists, item, literal(undefined));

/** The attributes of `loop` that follow from a counter. */
const COUNTERS: Record<string, (index: Value, items: Items) => Value> = {
  index0: (index) => index,
  index: (index) => plus(index, 1),
  first: (index) => operate(index, "===", literal(0)),
  last: (index, { count }) => operate(plus(index, 1), "===", count),
  length: (_, { count }) => count,
  revindex: (index, { count }) => operate(count, "-", index, INDEX),
  revindex0: (index, { count }) => plus(operate(count, "-", index, INDEX), -1),
  previtem: (index, { at }) => neighbour(operate(index, ">", literal(0)), at(plus(index, -1))),
  nextitem: (index, { at, count }) => neighbour(operate(plus(index, 1), "<", count), at(plus(index, 1))),
  depth: () => literal(1),
  depth0: () => literal(0),
};

/** Those that need no look at any other item. */
const COUNTS_OF_TURNS = ["index0", "index", "first", "depth", "depth0"];

/** Whether the loop's filter keeps an item, and the item as the body then gets it. */
function lowerLoopFilter(cx: Context, { target }: For, filter: Expression, item: Value): [Value, Value] {
  const parameters = cx.variables.enter(filter, false);
  const repack = (part: Target): Value =>
    part.kind === "tuple" ? tupleOf(part.items.map(repack)) : load(parameters[part.name].local, item.type);
  assignTo(cx, target, item, parameters);
  return [cx.within({ underCondition: false }, () => lowerCondition(cx, filter)), repack(target)];
}

/** Lowers the loop's turns and its `else`. `startTurn` gives the turn's item, and `bindLoop` gives `loop` its value. */
function lowerTurns(
  cx: Context,
  node: For,
  statements: Statement[],
  test: Value,
  next: Value | undefined,
  startTurn: () => Value,
  bindLoop: (loop: Binding) => void,
): void {
  // Jinja runs the `else` unless some turn reaches the end of the body.
  const finished = node.otherwise.length ? cx.local("finished") : undefined;
  if (finished) cx.run(assign(finished, literal(false)));
  const body = cx.repeated(node.at, TURN_COST, () => {
    const item = startTurn();
    const parameters = cx.variables.enter(node.body, false);
    assignTo(cx, node.target, item, parameters);
    bindLoop(parameters.loop);
    cx.within({ underCondition: false, inLoop: true }, () => lowerBody(cx, statements));
    if (finished) cx.run(assign(finished, literal(true)));
  });
  cx.add({ op: "loop", test, next, body });
  if (finished) cx.branch(node.at, not(load(finished, BOOLEAN)), () => lowerFrame(cx, node.otherwise));
}

function lowerCounted(cx: Context, node: For, items: Items): void {
  const counter = cx.local("index");
  const index = load(counter, INDEX);
  const turns = items.passes ? cx.local("turn") : counter;
  const turn = load(turns, INDEX);
  const skipUnless = (keeps: Value): void => cx.branch(node.at, not(keeps), () => cx.add({ op: "continue" }));
  const startTurn = (): Value => {
    if (items.passes) {
      skipUnless(items.passes(items.at(index)));
      cx.run(assign(turns, plus(turn, 1)));
    }
    if (!node.filter) return items.at(index);
    const [keeps, item] = lowerLoopFilter(cx, node, node.filter, items.at(index));
    skipUnless(keeps);
    return item;
  };
  cx.run(assign(counter, literal(0)));
  if (items.passes) cx.run(assign(turns, literal(-1)));
  const body = items.passes || cx.traits.effects.keepsLoops ? node.body : withEarlyExits(node);
  lowerTurns(cx, node, body, operate(index, "<", items.count), assign(counter, plus(index, 1)), startTurn, (loop) => {
    loop.counters = (name) => COUNTERS[name](turn, items);
  });
}

/** The general form, which reads its items lazily through a Loop object. */
function lowerWithObject(cx: Context, node: For, items: Value, recurse: Value, depth: Value): void {
  const type = DATA | inherited([items]);
  const { filter } = node;
  const keep = filter
    ? cx.define(node.at, ["item"], ([item]) => choose(...lowerLoopFilter(cx, node, filter, load(item, type)), missing))
    : literal(null);
  const site = cx.site(node.items.start, [node.items]);
  const loop = cx.hold(helper(makeLoop, [items, keep, recurse, depth], cx.unknown, site), "loop");
  const startTurn = (): Value => helper(loopItem, [loop], type);
  lowerTurns(cx, node, node.body, helper(advanceLoop, [loop], BOOLEAN, site), undefined, startTurn, (binding) =>
    cx.variables.store(binding, loop),
  );
}

function lowerRecursive(cx: Context, node: For): void {
  const local = cx.local("recurse");
  const callee = load(local, OTHER);
  const writer = defineWriter(cx, node.at, ["items", "depth"], ([items, depth]) =>
    lowerWithObject(cx, node, load(items, cx.unknown), callee, load(depth, INDEX)),
  );
  cx.run(assign(local, writer));
  cx.write({
    op: "invoke",
    callee,
    args: [lowerExpression(cx, node.items), literal(0)],
    site: cx.site(node.at),
    type: cx.text,
  });
}

function lowerFlat(cx: Context, node: For): void {
  const used = attributesUsed(cx.scopes.frameOf(node.body).get("loop") as Variable);
  // Counters serve where `loop` is never a value. A filter would have to run ahead of the body to give them.
  const countable =
    cx.options.optimized &&
    used &&
    [...used].every((name) => Object.hasOwn(COUNTERS, name)) &&
    !(node.filter && used.size);
  const range = countable && rangeItems(cx, node.items);
  if (range) {
    lowerCounted(cx, node, range);
    return;
  }
  const value = lowerExpression(cx, node.items);
  const selected =
    countable && [...used].every((name) => COUNTS_OF_TURNS.includes(name)) && selectedItems(cx, node, value);
  if (selected) lowerCounted(cx, node, selected);
  else if (countable && canReadAhead(cx, node, value)) {
    const takenApart = node.target.kind === "tuple" && !used.has("previtem") && !used.has("nextitem");
    lowerCounted(cx, node, listItems(cx, asEagerList(cx, takenApart ? asPairs(value) : value), node.items));
  } else lowerWithObject(cx, node, value, literal(null), literal(0));
}

export function lowerFor(cx: Context, node: For): void {
  (node.recursive ? lowerRecursive : lowerFlat)(cx, node);
}
