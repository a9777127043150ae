// The grammar reads a run of operators flat, and this gives it its shape. Every operator groups to the left.
import type { Arithmetic, Comparison, Expression } from "./ast.ts";

export type Infix = Arithmetic | Comparison | "~" | "and" | "or";

export interface Link {
  operator: Infix;
  at: number;
  operand: Expression;
}

const COMPARISON = 3;
const LEVELS: Record<string, number> = {
  or: 1,
  and: 2,
  "+": 4,
  "-": 4,
  "~": 5,
  "*": 6,
  "/": 6,
  "//": 6,
  "%": 6,
  "**": 7,
};
const isComparison = (operator: Infix): operator is Comparison => !(operator in LEVELS);
const levelOf = (link: Link): number => LEVELS[link.operator] ?? COMPARISON;

/** `chained` says that `left` was made by the operator before this one, at the same level. */
function combine(left: Expression, { operator, at }: Link, right: Expression, chained: boolean): Expression {
  const { start } = left;
  const { end } = right;
  if (operator === "and" || operator === "or") return { kind: "logical", operator, left, right, start, end, at };
  if (operator === "~") {
    const parts = chained && left.kind === "concat" ? left.parts : [left];
    parts.push(right);
    return { kind: "concat", parts, start, end, at };
  }
  if (!isComparison(operator)) return { kind: "arithmetic", operator, left, right, start, end, at };
  const chain = chained && left.kind === "compare" ? left : undefined;
  const links = chain?.links ?? [];
  links.push({ operator, at, operand: right });
  return { kind: "compare", first: chain?.first ?? left, links, start, end, at };
}

export function applyPrecedence(first: Expression, links: Link[]): Expression {
  let next = 0;
  const climb = (operand: Expression, floor: number): Expression => {
    let left = operand;
    let previous = 0;
    while (next < links.length && levelOf(links[next]) > floor) {
      const link = links[next++];
      const level = levelOf(link);
      left = combine(left, link, climb(link.operand, level), level === previous);
      previous = level;
    }
    return left;
  };
  return climb(first, 0);
}
