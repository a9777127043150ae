import { userFilter } from "../../runtime/extensions.ts";
import { filterByName, testByName } from "../../runtime/filters/higher-order.ts";
import { filterTables, findFilter, LEFT_OUT_FILTERS, noSuchFilter } from "../../runtime/filters/table.ts";
import { findIn } from "../../runtime/signature.ts";
import { TESTS } from "../../runtime/tests.ts";
import { isString } from "../../runtime/values/kinds.ts";
import { hasSpread } from "../analyze/escapes.ts";
import { BOOLEAN, RICH } from "../analyze/types.ts";
import { refuse } from "../refusal.ts";
import { suggestion } from "../suggest.ts";
import { argumentValues, type ExpressionOf } from "../syntax/ast.ts";
import { callBuiltin, failWhenReached, packArguments } from "./arguments.ts";
import type { Context } from "./context.ts";
import { lowerExpression } from "./expressions.ts";
import { lowerHigherOrder } from "./higher-order.ts";
import { helper, type Literal, literal, not, operate, type Value } from "./ir.ts";

type FilterOrTest = ExpressionOf<"filter" | "test">;

/** The tests that are an identity in JavaScript: each of these values has just one form. */
const IDENTITIES = new Map<string, Literal>(Object.entries({ undefined, none: null, true: true, false: false }));

function noSuchName({ kind, name }: FilterOrTest, userFilters: string[]): string {
  if (kind === "test") return `No test is named "${name}"${suggestion(name, Object.keys(TESTS))}`;
  const known = [...filterTables().flatMap(Object.keys), ...userFilters];
  return noSuchFilter(name) + (LEFT_OUT_FILTERS.includes(name) ? "" : suggestion(name, known));
}

/** Why a filter or test can't be used, if it can't. */
export function unknownReason(node: FilterOrTest, userFilters: string[]): string | undefined {
  const { kind, name } = node;
  const exists = kind === "test" ? findIn([TESTS], name) : userFilters.includes(name) || findFilter(name);
  return exists ? undefined : noSuchName(node, userFilters);
}

function lowerUnknown(cx: Context, node: FilterOrTest): Value {
  const reason = noSuchName(node, cx.options.filters);
  if (!cx.surroundings.underCondition) refuse(reason, node.at);
  return failWhenReached(
    cx,
    reason,
    node.at,
    [node.value, ...argumentValues(node.args)].map((part) => lowerExpression(cx, part)),
  );
}

function callByName(cx: Context, run: typeof userFilter, { name, value, args, at }: FilterOrTest): Value {
  const parts = [literal(name), lowerExpression(cx, value), ...packArguments(cx, args, at)];
  return helper(run, parts, cx.unknown, cx.site(at, [value]));
}

export function lowerFilter(cx: Context, node: ExpressionOf<"filter">): Value {
  const { name, value, args, at } = node;
  if (cx.options.filters.includes(name)) return callByName(cx, userFilter, node);
  const builtin = findFilter(name);
  if (!builtin) return lowerUnknown(cx, node);
  if (hasSpread(args) || !cx.options.optimized) return callByName(cx, filterByName, node);
  return lowerHigherOrder(cx, node) ?? callBuiltin(cx, { name, builtin, receiver: value, args, at });
}

export function lowerTest(cx: Context, node: ExpressionOf<"test">): Value {
  const { name, args, at } = node;
  const builtin = findIn([TESTS], name);
  if (!builtin) return lowerUnknown(cx, node);
  if (hasSpread(args) || !cx.options.optimized) return callByName(cx, testByName, node);
  const hasNoArguments = !argumentValues(args).length;
  if (hasNoArguments && name === "defined") return not(lowerTest(cx, { ...node, name: "undefined" }));
  if (hasNoArguments && IDENTITIES.has(name))
    return operate(lowerExpression(cx, node.value), "===", literal(IDENTITIES.get(name)));
  // Every string is JavaScript's own, unless it may be Markup or traced.
  if (hasNoArguments && name === "string") {
    const operand = lowerExpression(cx, node.value);
    return operand.type & RICH ? helper(isString, [operand], BOOLEAN) : { op: "isString", operand, type: BOOLEAN };
  }
  // With one positional argument, these are the operator, and take their operands in its order.
  if (/^(==|eq|equalto|!=|ne)$/.test(name) && args.positional.length === 1 && !args.keywords.length) {
    const operator = name === "ne" || name === "!=" ? "!=" : "==";
    return lowerExpression(cx, {
      ...node,
      kind: "compare",
      first: node.value,
      links: [{ operator, at, operand: args.positional[0] }],
    });
  }
  return callBuiltin(cx, { name, builtin: { ...builtin, returns: "boolean" }, receiver: node.value, args, at });
}
