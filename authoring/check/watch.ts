// What each expression of a template comes to while it renders a request. Rules use this to find the line at fault.

import { probing } from "../../chat/probe/budget.ts";
import type { Expression } from "../../compiler/syntax/ast.ts";
import { attempt } from "../../runtime/attempt.ts";
import type { Request } from "../../runtime/chat/request.ts";
import type { Definition } from "../../runtime/chat/template.ts";
import { TemplateError } from "../../runtime/errors.ts";
import { Callable } from "../../runtime/extensions.ts";
import { isString } from "../../runtime/values/kinds.ts";
import { rawText } from "../../runtime/values/text.ts";
import { applyEdits, insert } from "./edits.ts";
import { MARK } from "./marks.ts";
import type { ExpressionInContext, Outline } from "./outline.ts";
import { isFromBlock } from "./rules/printed-values.ts";
import { withSource } from "./trial.ts";

export interface Evaluation extends ExpressionInContext {
  value: unknown;
  /** The value if it is a string, and otherwise empty. */
  text: string;
}

/** Gives the evaluations in the order in which they end, so an expression comes after its parts. */
export type Watcher = (request: Request) => Evaluation[];

const WATCHED: Expression["kind"][] = ["attribute", "item", "slice", "call", "filter"];
const MOST_EVALUATIONS = 100_000;

function isWatched({ node, parent }: ExpressionInContext): boolean {
  if (isFromBlock(node) || node.end <= node.start) return false;
  if ((parent.kind === "call" && parent.callee === node) || parent.kind === "callBlock") return false;
  return WATCHED.includes(node.kind) || parent.kind === "if" || parent.kind === "print";
}

/** Compiles one copy of the template, which reports to a global. It sees nothing if that copy is over a limit. */
export function watcherOf(definition: Definition, { source, expressions }: Outline): Watcher {
  const sites = expressions.filter(isWatched);
  let seen: Evaluation[] = [];
  const report = new Callable(([index, value]) => {
    if (seen.length < MOST_EVALUATIONS)
      seen.push({ ...sites[index as number], value, text: isString(value) ? rawText(value) : "" });
    return value;
  });
  const watched = applyEdits(
    source,
    sites.flatMap(({ node }, index) => [insert(node.start, ` ${MARK}(${index}, (`), insert(node.end, "))")]),
  );
  const limits = { ...definition.limits, sourceLength: watched.length };
  const copy = attempt(() =>
    withSource({ ...definition, limits, globals: { ...definition.globals, [MARK]: report } }, watched),
  );
  return (request) => {
    seen = [];
    if (!(copy instanceof TemplateError)) attempt(() => probing(copy, (options) => copy.apply(request, options)));
    return seen;
  };
}
