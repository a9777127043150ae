// What is certain of a value at one place in a template, whatever the request.

import { METHODS } from "../../compiler/lower/lookups.ts";
import { type Expression, isMethodCall, literalText } from "../../compiler/syntax/ast.ts";
import { findFilter } from "../../runtime/filters/table.ts";
import { findMethod } from "../../runtime/methods/table.ts";

export type Certainty = "string" | "mapping" | "defined";

/** By path, such as `message["content"]`. */
export type Certainties = ReadonlyMap<string, Certainty>;

export interface Overrides {
  /** Keys that the template stores under, which may change behind a test's back. */
  storedKeys: Set<string>;
  userFilters: string[];
}

/** More would only make a template of thousands of tests slow to check. */
const MAX_CERTAINTIES = 64;

function pathOf(node: Expression, overrides: Overrides): string | undefined {
  if (node.kind === "name") return node.name;
  if (node.kind !== "attribute" && node.kind !== "item") return undefined;
  const key = node.kind === "attribute" ? node.name : node.key.kind === "constant" ? String(node.key.value) : undefined;
  const object = pathOf(node.object, overrides);
  if (key === undefined || !object || overrides.storedKeys.has(key)) return undefined;
  const isName = node.kind === "attribute" || literalText(node.key) !== undefined;
  // `.items` is a method where `["items"]` is a key.
  const spelling = node.kind === "attribute" && /^(copy|fromkeys|get|items|keys|values)$/.test(key) ? "." : "";
  return `${object}[${spelling}${isName ? JSON.stringify(key) : key}]`;
}

export function withCertainty(
  certainties: Certainties,
  path: string | undefined,
  certainty: Certainty | undefined,
): Certainties {
  if (!path || !certainty || certainties.size >= MAX_CERTAINTIES || (certainty === "defined" && certainties.has(path)))
    return certainties;
  return new Map(certainties).set(path, certainty);
}

export function withoutVariables(certainties: Certainties, names: string[]): Certainties {
  return names.length ? new Map([...certainties].filter(([path]) => !names.includes(path.split("[")[0]))) : certainties;
}

/** What is known once `test` has turned out true, or false. */
export function assuming(
  certainties: Certainties,
  test: Expression,
  truth: boolean,
  overrides: Overrides,
): Certainties {
  if (test.kind === "not") return assuming(certainties, test.operand, !truth, overrides);
  if (test.kind === "logical" && (test.operator === "and") === truth)
    return assuming(assuming(certainties, test.left, truth, overrides), test.right, truth, overrides);
  if (!truth) return certainties;
  if (test.kind !== "test") return withCertainty(certainties, pathOf(test, overrides), "defined");
  const certainty = (["string", "mapping", "defined"] as const).find((name) => name === test.name);
  return withCertainty(certainties, pathOf(test.value, overrides), certainty);
}

function methodName(node: Expression, { storedKeys }: Overrides): string {
  const name = isMethodCall(node) ? node.callee.name : "";
  return storedKeys.has(name) ? "" : name;
}

/** What the expression gives, if it gives anything but an error. */
export function certaintyOf(node: Expression, certainties: Certainties, overrides: Overrides): Certainty | undefined {
  const isText = (part: Expression): boolean => certaintyOf(part, certainties, overrides) === "string";
  if (literalText(node) !== undefined || node.kind === "concat") return "string";
  if (node.kind === "dict") return "mapping";
  if (node.kind === "arithmetic" && node.operator === "+" && (isText(node.right) || isText(node.left))) return "string";
  if (
    node.kind === "filter" &&
    !overrides.userFilters.includes(node.name) &&
    findFilter(node.name)?.returns === "string"
  )
    return "string";
  const method = methodName(node, overrides);
  if (METHODS.has(method) && findMethod(method).returns === "string") return "string";
  if (node.kind === "item" && methodName(node.object, overrides) === "split" && node.object.kind === "call") {
    // Splitting at a separator always gives a first and a last piece.
    const index = node.key.kind === "sign" ? node.key.operand : node.key;
    const isEnd =
      index.kind === "constant" && index.value === (node.key.kind === "sign" && node.key.operator === "-" ? 1 : 0);
    if (isEnd && literalText(node.object.args.positional[0])) return "string";
  }
  return certainties.get(pathOf(node, overrides) ?? "");
}
