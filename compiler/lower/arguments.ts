// Binds arguments to parameters at compile time, wherever the call's shape allows it.
import { keywords, spreadArguments, spreadKeywords } from "../../runtime/call.ts";
import { Fault, fail } from "../../runtime/errors.ts";
import { type Builtin, bind } from "../../runtime/signature.ts";
import { BOOLEAN, DATA, INDEX, inherited, LIST, OTHER, RICH, STREAM, STRING, type Type } from "../analyze/types.ts";
import { type Arguments, argumentValues, type Expression } from "../syntax/ast.ts";
import type { Context } from "./context.ts";
import { floatLiteral, lowerExpression } from "./expressions.ts";
import { after, array, helper, type Literal, literal, type Value } from "./ir.ts";
import { checkedCall, inWrittenOrder } from "./order.ts";
import { withShortcut } from "./shortcuts.ts";

/** Fails when it is reached, as Python does, once the operands are evaluated. */
export function failWhenReached(cx: Context, reason: string, at: number, operands: Value[]): Value {
  return after(operands, helper(fail, [literal(reason), literal("runtime")], cx.unknown, cx.site(at)));
}

/** The arguments as a list and a Map, for a callee that binds them at run time. As in Python, `*` precedes keywords. */
export function packArguments(cx: Context, args: Arguments, at: number, caller?: Value): [Value, Value] {
  let positional = array(args.positional.map((value) => lowerExpression(cx, value)));
  const spread = (run: typeof spreadArguments | typeof spreadKeywords, base: Value, node: Expression): Value =>
    helper(run, [base, lowerExpression(cx, node)], cx.unknown, cx.site(at, [node, node]));
  if (args.spread) positional = spread(spreadArguments, positional, args.spread);
  const pairs = args.keywords.map(([name, value]) => array([literal(name), lowerExpression(cx, value)]));
  if (caller) pairs.push(array([literal("caller"), caller]));
  const named = helper(keywords, [array(pairs)], OTHER | inherited(pairs));
  cx.cost += 16;
  return [positional, args.spreadKeywords ? spread(spreadKeywords, named, args.spreadKeywords) : named];
}

function resultType(cx: Context, { returns }: Builtin, args: Value[]): Type {
  const held = inherited(args);
  if (returns === "string") return STRING | (held & RICH);
  if (returns === "index" || returns === "boolean") return returns === "index" ? INDEX : BOOLEAN;
  if (returns === "list") return LIST | held;
  return returns === "markup" ? RICH : returns === "stream" ? cx.unknown | STREAM : DATA | held;
}

export interface BuiltinCall {
  name: string;
  builtin: Builtin;
  /** The filtered value or the receiver. */
  receiver?: Expression;
  args: Arguments;
  at: number;
  /** Fails if the name means something else. */
  check?: Value;
}

/** A call of a built-in with no `*` or `**` among its arguments. */
export function callBuiltin(cx: Context, { name, builtin, receiver, args, at, check }: BuiltinCall): Value {
  const receivers = receiver ? [receiver] : [];
  const first = receivers.map((node) => lowerExpression(cx, node));
  const site = cx.site(at, [...receivers, ...args.positional]);
  const run = (values: Value[]): Value =>
    withShortcut(
      cx,
      { op: "helper", helper: builtin.run, args: values, type: resultType(cx, builtin, values), site },
      receiver,
    );
  const call = (values: Value[]): Value => (check ? checkedCall(cx, check, values, run) : run(values));
  cx.cost += 4;
  if (builtin.variadic) return call([...first, ...packArguments(cx, args, at)]);
  const values = argumentValues(args).map((node) => lowerExpression(cx, node));
  const count = args.positional.length;
  const named = new Map(args.keywords.map(([key], position) => [key, values[count + position]]));
  const wrap = (fallback: unknown): Value =>
    fallback instanceof Number ? floatLiteral(+fallback) : literal(fallback as Literal);
  try {
    const bound = bind(name, builtin, values.slice(0, count), named, wrap);
    return inWrittenOrder(cx, [...first, ...values], [...first, ...bound], call);
  } catch (thrown) {
    if (thrown instanceof Fault) return failWhenReached(cx, thrown.reason, at, [...first, ...values]);
    throw thrown;
  }
}
