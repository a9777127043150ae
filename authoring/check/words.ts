// The words by which a template names things in a request.
import { type Expression, literalText } from "../../compiler/syntax/ast.ts";
import type { Outline } from "./outline.ts";

export interface Word {
  text: string;
  /** Where it is spelt, inside any quotes. */
  at: number;
  /** A "value" is any other string that something is compared with. */
  kind: "variable" | "key" | "role" | "value";
  /** What holds the key, or is compared with the role or value. */
  subject?: Expression;
  node: Expression;
}

const ATTRIBUTE_FILTERS = ["selectattr", "rejectattr", "attr"];

/** The last name in `a.b`, `a['b']`, `a.get('b')` or `b`, past any filters and methods. */
export function lastNameIn(node: Expression | undefined): string | undefined {
  if (node?.kind === "name" || node?.kind === "attribute") return node.name;
  if (node?.kind === "item") return literalText(node.key) ?? lastNameIn(node.object);
  if (node?.kind === "filter") return lastNameIn(node.value);
  if (node?.kind !== "call" || node.callee.kind !== "attribute") return undefined;
  return node.callee.name === "get" ? literalText(node.args.positional[0]) : lastNameIn(node.callee.object);
}

function quoted(node: Expression | undefined, kind: Word["kind"], subject?: Expression): Word[] {
  if (node?.kind === "list" || node?.kind === "tuple") return node.items.flatMap((item) => quoted(item, kind, subject));
  const text = literalText(node);
  return node && text !== undefined ? [{ text, at: node.at + 1, kind, subject, node }] : [];
}

const kindBeside = (name: string | undefined): Word["kind"] => (/role$/i.test(name ?? "") ? "role" : "value");

function wordsOf(node: Expression, isCallee: boolean, source: string): Word[] {
  switch (node.kind) {
    case "name":
      return isCallee ? [] : [{ text: node.name, at: node.at, kind: "variable", node }];
    case "attribute":
      return isCallee
        ? []
        : [{ text: node.name, at: source.indexOf(node.name, node.at), kind: "key", subject: node.object, node }];
    case "item":
      return quoted(node.key, "key", node.object);
    case "call": {
      const { callee, args } = node;
      return callee.kind === "attribute" && callee.name === "get"
        ? quoted(args.positional[0], "key", callee.object)
        : [];
    }
    case "filter": {
      const [key, , value] = ATTRIBUTE_FILTERS.includes(node.name) ? node.args.positional : [];
      const named = node.args.keywords.find(([name]) => name === "attribute")?.[1];
      return [...quoted(key ?? named, "key"), ...quoted(value, kindBeside(literalText(key)))];
    }
    case "test":
      return quoted(node.args.positional[0], kindBeside(lastNameIn(node.value)), node.value);
    case "compare": {
      const [left, { operator, operand: right }] = [node.first, node.links[0]];
      const beside = (one: Expression, other: Expression): Word[] => quoted(one, kindBeside(lastNameIn(other)), other);
      return [...(operator.endsWith("in") ? quoted(left, "key", right) : beside(left, right)), ...beside(right, left)];
    }
    default:
      return [];
  }
}

/** In the order of the source. */
export function wordsIn({ expressions, source }: Outline): Word[] {
  return expressions
    .flatMap(({ node, parent }) => wordsOf(node, parent.kind === "call" && parent.callee === node, source))
    .sort((one, other) => one.at - other.at);
}

/** The texts and strings that a template may print, each with where its source starts. */
export function literalsIn({ expressions, texts }: Outline): { text: string; at: number }[] {
  const strings = expressions.flatMap(({ node }) =>
    literalText(node) ? { text: literalText(node) as string, at: node.at } : [],
  );
  return [...strings, ...texts.map(({ node }) => node)];
}
