// `map`, `select` and their kin with literal arguments become a function, compiled like any other expression.
// Only a literal may be evaluated for each item instead of once. The result is as lazy as the filter's.
import { attributePath } from "../../runtime/filters/getter.ts";
import { mapItems, selectItems } from "../../runtime/filters/higher-order.ts";
import { DATA, inherited, OTHER, STREAM } from "../analyze/types.ts";
import { argumentValues, type Expression, type ExpressionOf, literalText, type Span } from "../syntax/ast.ts";
import type { Context } from "./context.ts";
import { lowerCondition, lowerExpression } from "./expressions.ts";
import { unknownReason } from "./filters.ts";
import { helper, load, type Value } from "./ir.ts";

type Filter = ExpressionOf<"filter">;

const LONGEST_PATH = 16;

function isLiteral(node: Expression): boolean {
  return node.kind === "list" || node.kind === "tuple" ? node.items.every(isLiteral) : node.kind === "constant";
}

function attributeOfItem(path: Expression | undefined, span: Span): Expression | undefined {
  const text = literalText(path);
  const keys = text === undefined ? [] : (attributePath(text) as (string | number)[]);
  if (!keys.length || keys.length > LONGEST_PATH) return undefined;
  const step = (object: Expression, value: string | number): Expression => ({
    kind: "item",
    object,
    key: { kind: "constant", value, ...span },
    ...span,
  });
  return keys.reduce(step, { kind: "captured", ...span });
}

/** What the filter does to each item, as an expression on a "captured" one. */
function perItem(cx: Context, { name, args, at }: Filter): Expression | undefined {
  const span = { start: at, end: at, at };
  const apply = (
    kind: "filter" | "test",
    value: Expression,
    [first, ...positional]: Expression[],
  ): Expression | undefined => {
    const node = {
      kind,
      value,
      name: literalText(first) ?? "",
      args: { positional, keywords: args.keywords },
      ...span,
    };
    return unknownReason(node, cx.options.filters) ? undefined : node;
  };
  if (name === "map") {
    if (args.positional.length) return apply("filter", { kind: "captured", ...span }, args.positional);
    return args.keywords.length === 1 && args.keywords[0][0] === "attribute"
      ? attributeOfItem(args.keywords[0][1], span)
      : undefined;
  }
  const byAttribute = name.endsWith("attr");
  const value: Expression | undefined = byAttribute
    ? attributeOfItem(args.positional[0], span)
    : { kind: "captured", ...span };
  const test = args.positional.slice(Number(byAttribute));
  const operand = value && test.length ? apply("test", value, test) : value;
  return operand && name.startsWith("reject") ? { kind: "not", operand, ...span } : operand;
}

export function lowerHigherOrder(cx: Context, node: Filter): Value | undefined {
  const applies = /^(map|(select|reject)(attr)?)$/.test(node.name) && argumentValues(node.args).every(isLiteral);
  const expression = applies && perItem(cx, node);
  if (!expression) return undefined;
  const items = lowerExpression(cx, node.value);
  const maps = node.name === "map";
  const each = cx.define(node.at, ["item"], ([item]) =>
    cx.within({ captured: load(item, DATA | inherited([items])) }, () =>
      (maps ? lowerExpression : lowerCondition)(cx, expression),
    ),
  );
  const type = OTHER | STREAM | inherited(each.op === "function" ? [items, each.func.result] : []);
  return helper(maps ? mapItems : selectItems, [items, each], type, cx.site(node.at, [node.value]));
}
