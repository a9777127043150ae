import type { Request } from "../../runtime/chat/request.ts";
import type { RenderOptions, Template } from "../../runtime/chat/template.ts";
import { truthy } from "../../runtime/values/compare.ts";
import { fieldsOf } from "../../runtime/values/fields.ts";
import { proberOf } from "../probe/prober.ts";
import { assistantRanges } from "./assistant.ts";
import { type Span, spanOf } from "./span.ts";
import { type Range, tracerOf } from "./tracer.ts";

/** Offsets are those that `String.slice` takes. */
export interface Trace {
  /** The same text as `apply` gives. */
  text: string;
  /** The parts of the text that came from the request, in order. */
  spans: Span[];
  /** What the model would have had to generate. Reading this throws a TemplateError where that can't be derived. */
  readonly assistant: Range[];
}

export function trace(template: Template, request: Request, options?: RenderOptions): Trace {
  const tracer = tracerOf(template);
  const prepared = tracer.prepare(request);
  // Deriving the ranges renders again, and must see the same clock.
  const clock = { now: options?.now ?? new Date() };
  const rendering = tracer.render(prepared, { ...options, ...clock });
  let assistant: Range[] | undefined;
  return {
    text: rendering.text,
    spans: rendering.runs.map(spanOf),
    get assistant() {
      assistant ??= rendering.generated.length
        ? rendering.generated
        : assistantRanges(
            tracer,
            prepared,
            rendering,
            clock,
            proberOf(template, request, truthy(fieldsOf(request).tools)),
          );
      return assistant;
    },
  };
}
