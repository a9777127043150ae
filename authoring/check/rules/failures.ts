// What fails whenever it is reached, which Jinja itself says only then.

import { unknownReason } from "../../../compiler/lower/filters.ts";
import { METHODS } from "../../../compiler/lower/lookups.ts";
import { suggestion } from "../../../compiler/suggest.ts";
import { type Expression, type ExpressionOf, literalText } from "../../../compiler/syntax/ast.ts";
import { GLOBALS } from "../../../runtime/globals.ts";
import { DICT_MUTATORS, LIST_MUTATORS } from "../../../runtime/values/lookup.ts";
import type { Diagnostic } from "../finding.ts";
import type { Outline } from "../outline.ts";

const HELPER_METHODS = ["cycle", "changed", "next", "reset"];
/** Where a filter takes the name of a test or of another filter. */
const NAME_ARGUMENT = new Map(Object.entries({ map: 0, select: 0, reject: 0, selectattr: 1, rejectattr: 1 }));

function rootOf(node: Expression): string {
  if (node.kind === "attribute" || node.kind === "item") return rootOf(node.object);
  return node.kind === "name" ? node.name : "";
}

function unknownNames(node: ExpressionOf<"filter" | "test">, userFilters: string[]): Diagnostic[] {
  const applied = [node];
  const named = node.args.positional[NAME_ARGUMENT.get(node.name) ?? -1];
  const name = literalText(named);
  if (node.kind === "filter" && name !== undefined && !userFilters.includes(node.name))
    applied.push({ ...node, kind: node.name === "map" ? "filter" : "test", name, at: named.at });
  return applied.flatMap((one) => {
    const message = unknownReason(one, userFilters);
    return message ? [{ at: one.at, severity: "error", rule: `unknown-${one.kind}`, message }] : [];
  });
}

function methodFailure({ name, at }: ExpressionOf<"attribute">): Diagnostic[] {
  if (METHODS.has(name) || HELPER_METHODS.includes(name)) return [];
  if (!LIST_MUTATORS.includes(name) && !DICT_MUTATORS.includes(name)) {
    const message = `No method is named "${name}"${suggestion(name, [...METHODS])}`;
    return [{ at, severity: "error", rule: "unknown-method", message }];
  }
  const message = `.${name}() fails, since lists and dicts can't be changed. Build a new one and keep it in a namespace`;
  return [{ at, severity: "error", rule: "mutation", message }];
}

/** `variables` are the names that the template reads from outside, and `globals` those that the caller adds. */
export function failureDiagnostics(outline: Outline, variables: string[], globals: string[]): Diagnostic[] {
  const functions = [...Object.keys(GLOBALS), ...globals];
  const onlyCalled = new Set(variables.filter((name) => !functions.includes(name) && !outline.assigned.has(name)));
  // A template that tests for a function can do without it.
  for (const { node, parent } of outline.expressions)
    if (node.kind === "name" && !(parent.kind === "call" && parent.callee === node)) onlyCalled.delete(node.name);

  return outline.expressions.flatMap(({ node }): Diagnostic[] => {
    if (node.kind === "filter" || node.kind === "test") return unknownNames(node, outline.userFilters);
    if (node.kind !== "call") return [];
    const { callee } = node;
    if (callee.kind === "name" && onlyCalled.has(callee.name)) {
      const message = `No function or macro is named "${callee.name}"${suggestion(callee.name, functions)}`;
      return [{ at: callee.at, severity: "error", rule: "unknown-function", message }];
    }
    if (callee.kind !== "attribute" || outline.storedKeys.has(callee.name)) return [];
    return globals.includes(rootOf(callee)) ? [] : methodFailure(callee);
  });
}
