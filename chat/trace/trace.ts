import { attempt } from "../../runtime/attempt.ts";
import type { Request } from "../../runtime/chat/request.ts";
import type { RenderOptions, Template } from "../../runtime/chat/template.ts";
import { TemplateError } from "../../runtime/errors.ts";
import { assistantRanges } from "./assistant.ts";
import { type Span, spanOf } from "./span.ts";
import { type Prepared, type Range, type Rendering, tracerOf } from "./tracer.ts";

/** Offsets are those that `String.slice` takes. */
export interface Trace {
  /** The same text as `apply` gives. */
  text: string;
  /** The parts of the text that came from the request, in order. */
  spans: Span[];
  /** What the model would have had to generate. Reading this throws a TemplateError where that can't be derived. */
  readonly assistant: Range[];
}

/** Its spans and ranges are worked out when they are first read. */
class MessageTrace implements Trace {
  readonly text: string;
  private readonly prepared: Prepared;
  private readonly rendering: Rendering;
  private knownSpans?: Span[];
  private knownRanges?: Range[];

  constructor(
    private readonly template: Template,
    private readonly request: Request,
    private readonly clock: RenderOptions,
  ) {
    const tracer = tracerOf(template);
    this.prepared = tracer.prepare(request, "messages");
    this.rendering = tracer.render(this.prepared, clock);
    this.text = this.rendering.text;
  }

  get spans(): Span[] {
    this.knownSpans ??= this.rendering.runs.map(spanOf);
    return this.knownSpans;
  }

  get assistant(): Range[] {
    this.knownRanges ??= assistantRanges(this.template, this.request, this.prepared, this.rendering, this.clock);
    return this.knownRanges;
  }
}

/** Deriving the ranges renders again, and must see the same clock. */
const clockOf = (options?: RenderOptions): RenderOptions => ({ now: options?.now ?? new Date() });

/** `trace` with only the spans of the messages' values, less their roles. It is several times as fast where there are tools. */
export function traceMessages(template: Template, request: Request, options?: RenderOptions): Trace {
  return new MessageTrace(template, request, clockOf(options));
}

/** Stands in for a template where a request's text is needed first, and its `traceMessages` after. */
export class TracingTemplate {
  private readonly traces = new Map<Request, Trace>();

  constructor(private readonly template: Template) {}

  apply(request: Request, options?: RenderOptions): string {
    const traced = attempt(() => traceMessages(this.template, request, options));
    // A trace has limits of its own, so only the template can say whether the request is refused.
    if (traced instanceof TemplateError) return this.template.apply(request, options);
    this.traces.set(request, traced);
    return traced.text;
  }

  traceOf(request: Request): Trace | undefined {
    return this.traces.get(request);
  }
}

export function trace(template: Template, request: Request, options?: RenderOptions): Trace {
  const tracer = tracerOf(template);
  const prepared = tracer.prepare(request);
  const clock = clockOf(options);
  const rendering = tracer.render(prepared, { ...options, ...clock });
  let assistant: Range[] | undefined;
  return {
    text: rendering.text,
    spans: rendering.runs.map(spanOf),
    get assistant() {
      assistant ??= assistantRanges(template, request, prepared, rendering, clock);
      return assistant;
    },
  };
}
