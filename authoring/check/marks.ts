// Finds which places in a template reach the prompt: a copy marks their text as a request's would be, and is traced.

import { probing } from "../../chat/probe/budget.ts";
import { trace } from "../../chat/trace/trace.ts";
import { attempt, unlessRefused } from "../../runtime/attempt.ts";
import type { Request } from "../../runtime/chat/request.ts";
import type { Definition } from "../../runtime/chat/template.ts";
import { TemplateError } from "../../runtime/errors.ts";
import { Callable } from "../../runtime/extensions.ts";
import { str } from "../../runtime/values/print.ts";
import { rawText } from "../../runtime/values/text.ts";
import { fromRequest } from "../../runtime/values/traced-text.ts";
import { applyEdits, type Edit } from "./edits.ts";
import { withSourceToTrace } from "./trial.ts";

/** The edits call `MARK(number, value)`, in places where the value is about to become text. */
export const MARK = "chatc_check_mark";

/** For each number whose text was printed, the label of the first such value. Values with no label pass unmarked. */
export function printedMarks(
  definition: Definition,
  edits: Edit[],
  requests: Request[],
  labelOf: (value: unknown) => string | undefined,
): Map<number, string> {
  const printed = new Map<number, string>();
  if (!edits.length) return printed;
  const mark = new Callable(([number, value]) => {
    const label = labelOf(value);
    return label ? fromRequest(rawText(str(value)), [MARK, number as number, label]) : value;
  });
  const source = applyEdits(definition.sources[0].source, edits);
  const limits = { ...definition.limits, sourceLength: source.length };
  const marked = attempt(() =>
    withSourceToTrace({ ...definition, limits, globals: { ...definition.globals, [MARK]: mark } }, source),
  );
  if (marked instanceof TemplateError) return printed;
  for (const request of requests) {
    const traced = unlessRefused(() => probing(marked, (options) => trace(marked, request, options)));
    for (const { path } of traced?.spans ?? []) {
      const [root, number, label] = path as [string, number, string];
      if (root === MARK && !printed.has(number)) printed.set(number, label);
    }
  }
  return printed;
}
