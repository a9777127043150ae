import {
  add,
  addend,
  divide,
  floorDivide,
  modulo,
  multiply,
  negative,
  positive,
  power,
  remainder,
  subtract,
} from "../../runtime/operators.ts";
import type { Helper } from "../../runtime/signature.ts";
import {
  equal,
  greater,
  greaterOrEqual,
  isIn,
  isTextIn,
  less,
  lessOrEqual,
  orderNumbers,
} from "../../runtime/values/compare.ts";
import { ENGINE_NEEDLE } from "../../runtime/values/find-text.ts";
import { unwrapRich } from "../../runtime/values/text.ts";
import {
  BOOLEAN,
  hasType,
  INDEX,
  INTEGER,
  inherited,
  LIST,
  NONE,
  OTHER,
  RICH,
  STRING,
  WHOLE_NUMBER,
} from "../analyze/types.ts";
import {
  type Arithmetic,
  type Comparison,
  childrenOf,
  type Expression,
  type ExpressionOf,
  literalText,
} from "../syntax/ast.ts";
import type { Context } from "./context.ts";
import { floatLiteral, lowerExpression } from "./expressions.ts";
import { helper, isInert, literal, not, operate, type Value } from "./ir.ts";

const NUMBER = WHOLE_NUMBER | OTHER;
const ARITHMETIC: Record<Arithmetic, Helper> = {
  "+": add,
  "-": subtract,
  "*": multiply,
  "/": divide,
  "//": floorDivide,
  "%": modulo,
  "**": power,
};
const ORDERINGS = { "<": less, "<=": lessOrEqual, ">": greater, ">=": greaterOrEqual };
/** The longest list of literals that `in` compares one by one. */
const INLINE_CHOICES = 16;

export function lowerSign(cx: Context, node: ExpressionOf<"sign">): Value {
  const { operand, operator } = node;
  // The sign of a literal number can't fail, so it is folded.
  if (operand.kind === "float") return floatLiteral(operator === "-" ? -operand.value : operand.value);
  const value = lowerExpression(cx, operand);
  if (operator === "-" && value.op === "literal" && hasType(value, WHOLE_NUMBER))
    return literal(0 - (value.value as number));
  const type = hasType(value, WHOLE_NUMBER) ? value.type : NUMBER;
  return helper(operator === "-" ? negative : positive, [value], type, cx.site(node.at, [operand]));
}

/** `+` beside a string, where the other side must be one too. */
function addText(cx: Context, node: ExpressionOf<"arithmetic">, left: Value, right: Value): Value | undefined {
  // The left side can be checked early only if evaluating the right can't raise something else first.
  const checkable = hasType(left, STRING) || (hasType(right, STRING) && isInert(right));
  if (!checkable || inherited([left, right]) & RICH) return undefined;
  const checked = (value: Value, source: Expression): Value =>
    hasType(value, STRING) ? value : helper(addend, [value], STRING, cx.site(source.start, [source]));
  return cx.join([checked(left, node.left), checked(right, node.right)]);
}

/** JavaScript's own arithmetic is exact on integers this small. */
function onIndexes(operator: Arithmetic, left: Value, right: Value): Value | undefined {
  if ((operator !== "+" && operator !== "-") || !hasType(left, INDEX) || !hasType(right, INDEX)) return undefined;
  return operate(left, operator, right, left.op === "literal" || right.op === "literal" ? INDEX : INTEGER);
}

function hasVariable(node: Expression): boolean {
  return node.kind === "name" || childrenOf(node).some(hasVariable);
}

export function lowerArithmetic(cx: Context, node: ExpressionOf<"arithmetic">): Value {
  const { operator } = node;
  const base = node.left.kind === "sign" && node.left.operator === "-" ? node.left.operand : undefined;
  // Jinja writes a negative literal into Python without parentheses, where the sign binds looser than `**`.
  if (operator === "**" && base && !childrenOf(base).length && !hasVariable(base) && hasVariable(node.right)) {
    return lowerSign(cx, { ...node, kind: "sign", operator: "-", operand: { ...node, left: base } });
  }
  const operands = [lowerExpression(cx, node.left), lowerExpression(cx, node.right)];
  const [left, right] = operands;
  const direct = (operator === "+" && addText(cx, node, left, right)) || onIndexes(operator, left, right);
  if (direct) return direct;
  cx.cost += 4;
  const site = cx.site(node.at, [node.left, node.right]);
  // With no string on its left, `%` can't be a format.
  if (operator === "%" && !(left.type & (STRING | RICH))) {
    return helper(remainder, operands, hasType(left, WHOLE_NUMBER) && hasType(right, INDEX) ? INDEX : NUMBER, site);
  }
  const textual = operator === "+" && (hasType(left, STRING) || hasType(right, STRING));
  const numeric =
    !"+*%".includes(operator) || (operator === "+" && (hasType(left, WHOLE_NUMBER) || hasType(right, WHOLE_NUMBER)));
  const type = textual
    ? STRING | (inherited(operands) & RICH)
    : numeric
      ? NUMBER
      : STRING | LIST | NUMBER | inherited(operands);
  return helper(ARITHMETIC[operator], operands, type, site);
}

const withoutRich = (value: Value): Value =>
  value.type & RICH ? helper(unwrapRich, [value], value.type & ~RICH) : value;

/** `===` will do beside a literal string or None, which equals only itself, and between two integers or two booleans. */
export function equality(left: Value, right: Value, site: () => number): Value {
  const isExact = (value: Value): boolean => value.op === "literal" && hasType(value, STRING | NONE);
  if (isExact(left) || isExact(right)) return operate(withoutRich(left), "===", withoutRich(right));
  const alike = [WHOLE_NUMBER, BOOLEAN].some((type) => hasType(left, type) && hasType(right, type));
  return alike ? operate(left, "===", right) : helper(equal, [left, right], BOOLEAN, site());
}

/** The strings of a list that need not be built, since evaluating them does nothing. */
function literalChoices(node: Expression): string[] | undefined {
  if ((node.kind !== "list" && node.kind !== "tuple") || node.items.length > INLINE_CHOICES) return undefined;
  const texts = node.items.map(literalText);
  return texts.length && !texts.includes(undefined) ? (texts as string[]) : undefined;
}

function compare(cx: Context, operator: Comparison, left: Value, right: Value, site: () => number): Value {
  if (operator === "==") return equality(left, right, site);
  if (operator === "in") {
    cx.cost += 2;
    const isShort = left.op === "literal" && typeof left.value === "string" && left.value.length <= ENGINE_NEEDLE;
    return helper(isShort ? isTextIn : isIn, [left, right], BOOLEAN, site());
  }
  if (operator === "!=" || operator === "not in")
    return not(compare(cx, operator === "!=" ? "==" : "in", left, right, site));
  // Two integers compare as in JavaScript. Beside one, the other side must be a number, or the comparison fails.
  if (hasType(left, WHOLE_NUMBER) && hasType(right, WHOLE_NUMBER)) return operate(left, operator, right);
  if (hasType(left, WHOLE_NUMBER) || hasType(right, WHOLE_NUMBER))
    return operate(helper(orderNumbers, [left, right, literal(operator)], OTHER, site()), operator, literal(0));
  return helper(ORDERINGS[operator], [left, right], BOOLEAN, site());
}

export function lowerComparison(cx: Context, { first, links }: ExpressionOf<"compare">): Value {
  let left = lowerExpression(cx, first);
  const isMembership = cx.options.optimized && links.length === 1 && links[0].operator.endsWith("in");
  const choices = isMembership && literalChoices(links[0].operand);
  if (choices) {
    const [once, again] = cx.share(withoutRich(left));
    const operands = choices.map((text, position) => operate(position ? again : once, "===", literal(text)));
    const found: Value =
      operands.length > 1 ? { op: "operator", operator: "||", operands, type: BOOLEAN } : operands[0];
    cx.cost += choices.length;
    return links[0].operator === "in" ? found : not(found);
  }
  const lowerLink = (position: number): Value => {
    const { operator, operand, at } = links[position];
    const value = lowerExpression(cx, operand);
    const [right, again] = position + 1 < links.length ? cx.share(value) : [value, value];
    const result = compare(cx, operator, left, right, () =>
      cx.site(at, [position ? links[position - 1].operand : first, operand]),
    );
    left = again;
    return result;
  };
  const operands = links.map((_, position) => (position ? cx.lowerSkippable(() => lowerLink(position)) : lowerLink(0)));
  return operands.length > 1 ? { op: "operator", operator: "&&", operands, type: BOOLEAN } : operands[0];
}
