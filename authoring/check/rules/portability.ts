// Python's spellings that other engines lack. test/check/engines.test.ts runs those engines to hold these tables true.

import { METHODS } from "../../../compiler/lower/lookups.ts";
import { argumentValues, type ExpressionOf, isMethodCall, type MethodCall } from "../../../compiler/syntax/ast.ts";
import type { Diagnostic } from "../finding.ts";
import type { ExpressionInContext, Outline } from "../outline.ts";
import { rewriteMethod } from "./rewrites.ts";

const COMMON =
  "capitalize endswith get items keys lower lstrip replace rstrip split startswith strip title upper values";
export const IN_HUGGING_FACE: string[] = COMMON.split(" ");
/** Only with its Python compatibility switched on: MiniJinja by itself has no methods. */
export const IN_MINIJINJA: string[] =
  `${COMMON} count find isalnum isalpha isascii isdigit islower isnumeric isspace isupper join rfind splitlines`.split(
    " ",
  );

/** By a method's name and its number of arguments. */
const SPELLINGS = new Map(
  Object.entries({
    "strip/0": "text | trim",
    "upper/0": "text | upper",
    "lower/0": "text | lower",
    "capitalize/0": "text | capitalize",
    "title/0": "text | title",
    "replace/2": "text | replace(old, new)",
    "items/0": "dict | items",
    "get/2": "dict[key] | default(fallback)",
    "join/1": "list | join(separator)",
  }),
);

/** How a call goes wrong even in an engine that sets out to run chat templates. */
function incompatibilityOf(name: string, count: number): string | undefined {
  const lacking = [
    ...(IN_HUGGING_FACE.includes(name) ? [] : ["@huggingface/jinja"]),
    ...(IN_MINIJINJA.includes(name) ? [] : ["MiniJinja"]),
  ];
  if (lacking.length) return `.${name}() fails in ${lacking.join(" and ")}`;
  if (name === "get" && count === 2) return ".get() with a fallback fails in minijinja-js";
  if (/^[lr]?strip$/.test(name) && count)
    return `@huggingface/jinja ignores the argument of .${name}(), and strips all whitespace instead`;
  return undefined;
}

function methodDiagnostic(use: ExpressionInContext<MethodCall>, outline: Outline): Diagnostic | undefined {
  const { name, at } = use.node.callee;
  const count = argumentValues(use.node.args).length;
  const spelling = name === "format" ? "text ~ value" : SPELLINGS.get(`${name}/${count}`);
  const incompatibility = incompatibilityOf(name, count) ?? (spelling && `.${name}() fails in plain MiniJinja`);
  if (!incompatibility) return undefined;
  const message = spelling ? `${incompatibility}. Portable: ${spelling}` : incompatibility;
  return { at, severity: "warning", rule: "python-method", message, fix: rewriteMethod(use, outline) };
}

function methodDiagnostics(outline: Outline): Diagnostic[] {
  const diagnostics: Diagnostic[] = [];
  const harmless: ExpressionOf<"attribute">[] = [];
  for (const { node, ...context } of outline.expressions) {
    if (!isMethodCall(node) || !METHODS.has(node.callee.name)) continue;
    const { callee } = node;
    // A macro kept in a namespace may have a method's name.
    if (
      outline.storedKeys.has(callee.name) &&
      callee.object.kind === "name" &&
      outline.assigned.has(callee.object.name)
    )
      continue;
    const diagnostic = methodDiagnostic({ node, ...context }, outline);
    if (diagnostic) diagnostics.push(diagnostic);
    else harmless.push(callee);
  }
  if (!harmless.length) return diagnostics;
  const names = [...new Set(harmless.map(({ name }) => `.${name}()`))].join(", ");
  const message = `MiniJinja needs its Python compatibility switched on for ${names}`;
  return [...diagnostics, { at: harmless[0].at, severity: "note", rule: "python-method", message }];
}

function literalDiagnostics({ expressions, source }: Outline): Diagnostic[] {
  return expressions.flatMap(({ node }): Diagnostic[] => {
    const [word] = (node.kind === "constant" && /^(True|False|None)/.exec(source.slice(node.at, node.end))) || [];
    if (!word) return [];
    const message = "True, False and None are Python's spellings. Portable: true, false and none";
    const fix = [{ start: node.at, end: node.at + word.length, text: word.toLowerCase() }];
    return [{ at: node.at, severity: "note", rule: "python-literal", message, fix }];
  });
}

export function portabilityDiagnostics(outline: Outline): Diagnostic[] {
  return [...methodDiagnostics(outline), ...literalDiagnostics(outline)];
}
