// Methods to filters. A filter takes values that its method refuses, so each rewrite either knows the value's type or
// keeps the refusal: no rewrite rests on which branches a sample request happens to reach.

import { argumentValues, type Expression, literalText, type MethodCall } from "../../../compiler/syntax/ast.ts";
import { METHOD_NAMES } from "../../../runtime/values/lookup.ts";
import { type Certainty, certaintyOf } from "../certainty.ts";
import { type Edit, insert } from "../edits.ts";
import type { ExpressionInContext, Outline } from "../outline.ts";

const TEXT_FILTERS = new Map(
  Object.entries({ strip: "trim", upper: "upper", lower: "lower", capitalize: "capitalize" }),
);

/** A filter binds less tightly than what follows a call, and than a sign or a test before it. */
function needsParentheses({ node, parent }: ExpressionInContext<MethodCall>): boolean {
  if (node.start < node.callee.start) return false;
  if (parent.kind === "attribute" || parent.kind === "item" || parent.kind === "slice") return parent.object === node;
  return parent.kind === "sign" || parent.kind === "test" || (parent.kind === "call" && parent.callee === node);
}

/** Puts `text` in place of the method's name, and of its parentheses too if they are empty. */
function replaceName({ callee }: MethodCall, source: string, text: string): Edit {
  const empty = /\s*\(\s*\)/y;
  empty.lastIndex = callee.end;
  return { start: callee.at, end: empty.test(source) ? empty.lastIndex : callee.end, text };
}

function textFilter(call: MethodCall, outline: Outline, certain: Certainty | undefined, filter: string): Edit[] {
  if (certain === "string") return [replaceName(call, outline.source, ` | ${filter}`)];
  // Adding an empty string fails on all but a string, as the method does.
  return [insert(call.callee.start, "("), replaceName(call, outline.source, ` + '') | ${filter}`)];
}

function itemOrDefault({ callee, args }: MethodCall, { source, storedKeys }: Outline): Edit[] | undefined {
  const [key, fallback] = args.positional;
  // A dict that the template builds may hold an undefined value, which `get` keeps and `default` replaces.
  if (storedKeys.has("") || storedKeys.has(literalText(key) ?? "")) return undefined;
  // Where the key is missing, a subscript finds the method of that name.
  if (METHOD_NAMES.dict.includes(literalText(key) ?? "get")) return undefined;
  return [{ start: callee.at, end: fallback.start, text: `[${source.slice(key.start, key.end)}] | default(` }];
}

function editsFor(
  { node: call, parent, certainties }: ExpressionInContext<MethodCall>,
  outline: Outline,
): [filter: string, Edit[] | undefined] | undefined {
  const { name, object } = call.callee;
  const { positional } = call.args;
  const certainty = (value: Expression): Certainty | undefined => certaintyOf(value, certainties, outline);
  const certain = certainty(object);
  const filter = TEXT_FILTERS.get(name);
  if (filter && !positional.length) return [filter, textFilter(call, outline, certain, filter)];
  // Markup's own `replace` escapes its arguments.
  if (name === "replace" && positional.length === 2 && !outline.makesMarkup)
    return positional.every((value) => certainty(value) === "string")
      ? [name, textFilter(call, outline, certain, name)]
      : undefined;
  // The filter gives a generator, which only a loop can't tell from a view, and takes an undefined value for empty.
  if (name === "items" && !positional.length && parent.kind === "for" && parent.items === call)
    return [name, [replaceName(call, outline.source, certain ? " | items" : " | default(none) | items")]];
  if (name === "get" && positional.length === 2 && certain === "mapping")
    return ["default", itemOrDefault(call, outline)];
  return undefined;
}

/** The edits that turn a method's call into its portable spelling, if they change nothing for any value. */
export function rewriteMethod(use: ExpressionInContext<MethodCall>, outline: Outline): Edit[] | undefined {
  const { callee, args, start, end } = use.node;
  const isPlainCall = callee.start === callee.object.start && argumentValues(args).length === args.positional.length;
  if (!isPlainCall || use.parent.kind === "callBlock") return undefined;
  // After a test's name, a parenthesis would start its arguments.
  if (/\bis\s+(not\s+)?\w+\s*$/.test(outline.source.slice(Math.max(0, start - 80), start))) return undefined;
  // A dict's key never hides its method, but a namespace's attribute does.
  if (outline.storedKeys.has(callee.name)) return undefined;
  const [filter = "", edits] = editsFor(use, outline) ?? [];
  if (!edits || outline.userFilters.some((name) => name === filter || name === "default")) return undefined;
  return needsParentheses(use) ? [insert(start, "("), ...edits, insert(end, ")")] : edits;
}
