import { call, rejectCall, requireUnhidden } from "../../runtime/call.ts";
import { GLOBALS } from "../../runtime/globals.ts";
import { findMethod } from "../../runtime/methods/table.ts";
import { DICT_MUTATORS, LIST_MUTATORS, refuseMutation } from "../../runtime/values/lookup.ts";
import { hasSpread } from "../analyze/escapes.ts";
import { OTHER, UNDEFINED } from "../analyze/types.ts";
import { argumentValues, type Expression, type ExpressionOf, type StatementOf } from "../syntax/ast.ts";
import { callBuiltin, packArguments } from "./arguments.ts";
import type { Context } from "./context.ts";
import { lowerExpression } from "./expressions.ts";
import { after, helper, literal, load, missing, operate, type Value } from "./ir.ts";
import { METHODS } from "./lookups.ts";
import { checkedCall, inWrittenOrder } from "./order.ts";
import type { Binding } from "./variables.ts";

type Call = ExpressionOf<"call">;

/** A built-in function may be used directly if the template never sets its name, and this finds that no request does. */
export function checkUnhidden(cx: Context, callee: Expression, name: string): Value {
  return helper(
    requireUnhidden,
    [load(cx.variables.fromRequest(name), cx.data)],
    UNDEFINED,
    cx.site(callee.at, [callee]),
  );
}

/** The receiver and name of a call that can only mean one of Python's own methods: no macro is stored under its name. */
function methodOf(cx: Context, { callee, args }: Call): ExpressionOf<"attribute"> | undefined {
  if (!cx.options.optimized || callee.kind !== "attribute" || hasSpread(args)) return undefined;
  if (cx.traits.mayHide(callee.name)) return undefined;
  const binding = cx.variables.bindingOf(callee.object);
  return binding?.attributes || binding?.counters ? undefined : callee;
}

/** Binds at compile time, for a variable that holds just this macro, and arguments that fit it: see `soleMacro`. */
function callMacro(cx: Context, node: Call, binding: Binding, { params }: StatementOf<"macro">): Value {
  const values = argumentValues(node.args).map((value) => lowerExpression(cx, value));
  const count = node.args.positional.length;
  const bound = params.map(({ name, fallback }, position) => {
    const keyword = node.args.keywords.findIndex(([key]) => key === name.name);
    return position < count
      ? values[position]
      : keyword >= 0
        ? values[count + keyword]
        : fallback
          ? missing
          : literal(undefined);
  });
  const site = cx.site(node.at, [node.callee]);
  const callee = load(binding.local, OTHER);
  const invoke = (args: Value[]): Value => ({ op: "invoke", callee, args, site, type: cx.text });
  const check = operate(callee, "??", helper(rejectCall, [callee], OTHER, site), OTHER);
  cx.cost += params.length;
  return inWrittenOrder(cx, values, bound, (args) =>
    cx.variables.isKnownToExist(binding) ? invoke(args) : checkedCall(cx, check, args, invoke),
  );
}

/** A call whose callee is looked at, and its arguments bound, only at run time. */
export function callValue(cx: Context, { callee, args, at }: Call, caller?: Value): Value {
  const parts = [lowerExpression(cx, callee), ...packArguments(cx, args, at, caller)];
  return helper(call, parts, cx.unknown, cx.site(at, [callee]));
}

export function lowerCall(cx: Context, node: Call): Value {
  const { callee, args, at } = node;
  const binding = cx.variables.bindingOf(callee);
  if (binding?.macro) return callMacro(cx, node, binding, binding.macro);
  const global = cx.variables.builtinName(callee);
  if (global && !hasSpread(args)) {
    const check = checkUnhidden(cx, callee, global);
    const value = callBuiltin(cx, { name: global, builtin: GLOBALS[global], args, at, check });
    // What a namespace will hold is not known from its arguments.
    return global === "namespace" ? { ...value, type: cx.unknown } : value;
  }
  const { name = "", object } = methodOf(cx, node) ?? {};
  if (object && METHODS.has(name))
    return callBuiltin(cx, { name, builtin: findMethod(name), receiver: object, args, at });
  if (object && (LIST_MUTATORS.includes(name) || DICT_MUTATORS.includes(name))) {
    const [receiver, ...rest] = [object, ...argumentValues(args)].map((part) => lowerExpression(cx, part));
    return helper(refuseMutation, [receiver, after(rest, literal(name))], cx.unknown, cx.site(at, [object]));
  }
  return callValue(cx, node);
}
