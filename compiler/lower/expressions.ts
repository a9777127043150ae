import { truthy } from "../../runtime/values/compare.ts";
import { makeDict } from "../../runtime/values/dict.ts";
import { tuple } from "../../runtime/values/kinds.ts";
import { float } from "../../runtime/values/numbers.ts";
import { str } from "../../runtime/values/print.ts";
import { BOOLEAN, hasType, inherited, LIST, NATIVE_TRUTH, OTHER, STRING, WHOLE_NUMBER } from "../analyze/types.ts";
import type { Expression, ExpressionOf } from "../syntax/ast.ts";
import { lowerCall } from "./calls.ts";
import type { Context } from "./context.ts";
import { lowerFilter, lowerTest } from "./filters.ts";
import { array, choose, helper, isStable, literal, not, operate, type Value } from "./ir.ts";
import { lowerAttribute, lowerItem, lowerSlice } from "./lookups.ts";
import { lowerArithmetic, lowerComparison, lowerSign } from "./operators.ts";
import { evaluateFirst } from "./order.ts";

export function floatLiteral(value: number): Value {
  return helper(float, [literal(value)], OTHER);
}

export function tupleOf(items: Value[]): Value {
  return helper(tuple, [array(items)], LIST | inherited(items));
}

export function lowerExpression(cx: Context, node: Expression): Value {
  const value = lowerByKind(cx, node);
  return cx.options.optimized ? value : { ...value, type: cx.unknown };
}

function lowerByKind(cx: Context, node: Expression): Value {
  const lower = (child: Expression): Value => lowerExpression(cx, child);
  cx.cost++;
  switch (node.kind) {
    case "constant":
      return literal(node.value);
    case "float":
      cx.cost += 2;
      return floatLiteral(node.value);
    case "name":
      return cx.variables.read(node);
    case "captured":
      return cx.surroundings.captured as Value;
    case "list":
    case "tuple":
      cx.cost += 8;
      return (node.kind === "list" ? array : tupleOf)(node.items.map(lower));
    case "dict": {
      const pairs = array(node.pairs.map((pair) => array(pair.map(lower))));
      return helper(makeDict, [pairs], OTHER | inherited([pairs]), cx.site(node.at));
    }
    case "attribute":
      return lowerAttribute(cx, node);
    case "item":
      return lowerItem(cx, node);
    case "slice":
      return lowerSlice(cx, node);
    case "call":
      return lowerCall(cx, node);
    case "filter":
      return lowerFilter(cx, node);
    case "test":
      return lowerTest(cx, node);
    case "not":
      return not(lowerCondition(cx, node.operand));
    case "sign":
      return lowerSign(cx, node);
    case "arithmetic":
      return lowerArithmetic(cx, node);
    case "logical":
      return lowerLogical(cx, node);
    case "concat":
      return lowerConcat(cx, node);
    case "compare":
      return lowerComparison(cx, node);
    case "conditional":
      return lowerConditional(cx, node, lower, literal(undefined));
  }
}

/** A part may be printed before the next is evaluated, unless it could be an object that the next one changes. */
function lowerConcat(cx: Context, { parts }: ExpressionOf<"concat">): Value {
  if (cx.options.optimized && !cx.traits.effects.keepsObjects) return cx.join(parts.map((part) => lowerText(cx, part)));
  const values = parts.map((part) => lowerExpression(cx, part));
  const join = (held: Value[]): Value => cx.join(held.map((value, position) => textOf(cx, value, parts[position])));
  const firstObject = values.findIndex((value) => value.type & (LIST | OTHER));
  const isSettled = firstObject < 0 || values.slice(firstObject + 1).every(isStable);
  return isSettled ? join(values) : evaluateFirst(cx, values, join);
}

function lowerConditional(
  cx: Context,
  { test, yes, no }: ExpressionOf<"conditional">,
  lower: (arm: Expression) => Value,
  absent: Value,
): Value {
  return cx.within({ underCondition: true }, () =>
    choose(
      lowerCondition(cx, test),
      cx.lowerSkippable(() => lower(yes)),
      no ? cx.lowerSkippable(() => lower(no)) : absent,
    ),
  );
}

function lowerLogical(cx: Context, node: ExpressionOf<"logical">): Value {
  const left = lowerExpression(cx, node.left);
  const right = cx.lowerSkippable(() => lowerExpression(cx, node.right));
  if (hasType(left, NATIVE_TRUTH))
    return operate(left, node.operator === "and" ? "&&" : "||", right, left.type | right.type);
  const [first, again] = cx.share(left);
  return node.operator === "and" ? choose(truthOf(first), right, again) : choose(truthOf(first), again, right);
}

/** The test can go where the type rules out all that the two languages judge differently, such as `[]`. */
function truthOf(value: Value): Value {
  return hasType(value, NATIVE_TRUTH) ? value : helper(truthy, [value], BOOLEAN);
}

/** A value that is true in JavaScript when the expression is in Python. Only its truth may be used. */
export function lowerCondition(cx: Context, node: Expression): Value {
  if (node.kind !== "logical") return truthOf(lowerExpression(cx, node));
  const left = lowerCondition(cx, node.left);
  const right = cx.lowerSkippable(() => lowerCondition(cx, node.right));
  return operate(left, node.operator === "and" ? "&&" : "||", right, left.type | right.type);
}

/** The expression as it prints. An arm of a conditional prints itself, as nothing runs between it and the printing. */
export function lowerText(cx: Context, node: Expression): Value {
  if (node.kind === "conditional") return lowerConditional(cx, node, (arm) => lowerText(cx, arm), literal(""));
  return textOf(cx, lowerExpression(cx, node), node);
}

function textOf(cx: Context, value: Value, node: Expression): Value {
  if (hasType(value, STRING)) return value;
  if (value.op === "literal" && hasType(value, WHOLE_NUMBER)) return literal(String(value.value));
  return helper(str, [value], cx.text, cx.site(node.start));
}
