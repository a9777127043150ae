import { sharingBudget } from "../../chat/probe/budget.ts";
import { proberOf } from "../../chat/probe/prober.ts";
import { compileDefinition } from "../../compiler/compile.ts";
import { attempt } from "../../runtime/attempt.ts";
import type { Definition, Template } from "../../runtime/chat/template.ts";
import { TemplateError } from "../../runtime/errors.ts";
import { applyEdits } from "./edits.ts";
import { outlineOf } from "./outline.ts";
import { portabilityDiagnostics } from "./rules/portability.ts";
import { ordinaryRequests, unusualRequests } from "./samples.ts";
import { isolateTemplate, outcomeOf, withSource } from "./trial.ts";

export interface FixResult {
  source: string;
  rewrites: number;
  /** How many requests gave the same outcome before and after. */
  requests: number;
  /** Why the source is as it was, if it has rewrites that were not made. */
  obstacle?: string;
}

/** Each rewrite is sound by construction, so the rendering here is a second line of defence. */
export function keepIfSameOutput(isolated: Definition, source: string, rewrites: number): FixResult {
  const unchanged = { source: isolated.sources[0].source, rewrites: 0, requests: 0 };
  const original = compileDefinition(isolated);
  const prober = proberOf(original, undefined, false);
  const requests = [...ordinaryRequests(prober), ...unusualRequests(prober, outlineOf(isolated).variables)];
  // Other errors quote the source, which has changed.
  const outcomes = (template: Template): string[] =>
    requests
      .map((request) => outcomeOf(template, request))
      .map((one) =>
        typeof one === "string" ? `text ${one}` : one.kind === "raised" ? `raised ${one.message}` : one.kind,
      );
  const before = outcomes(original);
  if (!before.some((one) => one.startsWith("text")))
    return { ...unchanged, obstacle: "it renders no sample chat, so no rewrite can be verified" };
  const after = attempt(() => outcomes(withSource(isolated, source)));
  if (after instanceof TemplateError || after.some((one, index) => one !== before[index]))
    return { ...unchanged, obstacle: "the rewritten template rendered differently" };
  return { source, rewrites, requests: requests.length };
}

/** The source of one of a definition's templates, with the rewrites that keep its output. */
export function fix(definition: Definition, index: number): FixResult {
  const isolated = isolateTemplate(definition, index);
  const unchanged = { source: isolated.sources[0].source, rewrites: 0, requests: 0 };
  const result = attempt(() => {
    const fixes = portabilityDiagnostics(outlineOf(isolated)).flatMap((diagnostic) =>
      diagnostic.fix ? [diagnostic.fix] : [],
    );
    // Inner calls come last, and must close their parentheses first.
    return fixes.length
      ? sharingBudget(() =>
          keepIfSameOutput(isolated, applyEdits(unchanged.source, fixes.reverse().flat()), fixes.length),
        )
      : unchanged;
  });
  return result instanceof TemplateError ? { ...unchanged, obstacle: "it has errors to mend first" } : result;
}
