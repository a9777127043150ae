import { evaluateIfAllowed, translate } from "../../compiler/compile.ts";
import { allowanceFor } from "../../runtime/chat/allowance.ts";
import { badRequest, type Request } from "../../runtime/chat/request.ts";
import {
  createTemplate,
  definitionOf,
  type Renderer,
  type RenderOptions,
  type Template,
} from "../../runtime/chat/template.ts";
import { locate } from "../../runtime/errors.ts";
import { DEFAULT_LIMITS, type Limits, meter, metered } from "../../runtime/limits.ts";
import { isDict, type Str } from "../../runtime/values/kinds.ts";
import { rawText } from "../../runtime/values/text.ts";
import { originMeter, piecesOf } from "../../runtime/values/traced-text.ts";
import { type Copy, type Scope, withOrigins } from "./prepare.ts";
import type { Run, Span } from "./span.ts";

export type { Span };
export type Range = [start: number, end: number];

export interface Rendering {
  text: string;
  runs: Run[];
  /** What `{% generation %}` blocks printed. */
  generated: Range[];
}

export interface Prepared extends Copy {
  /** Those that `apply` grows to for this request. Sizing takes time, and few requests reach the limits that it starts with. */
  grownLimits(): Limits;
}

// Tracing takes a few more steps than rendering, and memory for origins. Both are granted by the size of the request, so
// that a runaway gains nothing from being traced, up to a bound in terms of `limits.work`.
const STEPS = { perValue: 16, mostPerWork: 3 };
const ORIGINS = { perValue: 256, leastPerWork: 1 / 16, mostPerWork: 1 / 2 };

/** Runs `work`, which is not part of a render, under limits that grow as those of a render do. */
function within<T>(limits: Limits, grown: () => Limits, work: () => T): T {
  try {
    return metered(limits, () => {
      meter.grown = grown;
      return work();
    });
  } catch (thrown) {
    throw locate(thrown, undefined, [0]);
  }
}

function describe(output: Str): Rendering {
  const rendering: Rendering = { text: rawText(output), runs: [], generated: [] };
  let start = 0;
  let previous: object | undefined;
  for (const { end, origin, block } of piecesOf(output)) {
    const run = rendering.runs.at(-1);
    if (run && run.origin === origin && run.end === start) run.end = end;
    else if (origin) rendering.runs.push({ start, end, origin });
    if (block && block === previous) (rendering.generated.at(-1) as Range)[1] = end;
    else if (block) rendering.generated.push([start, end]);
    [start, previous] = [end, block];
  }
  return rendering;
}

/** A template compiled a second time, to code that carries origins through to its output. */
export class Tracer {
  private readonly traced: Template;
  private readonly ownLimits: Partial<Limits>;
  /** The limits before they grow. */
  private readonly base: Limits;
  /** For the render that is about to start. */
  private extraSteps = 0;

  constructor(template: Template) {
    const definition = definitionOf(template);
    this.ownLimits = definition.limits ?? {};
    this.base = { ...DEFAULT_LIMITS, ...this.ownLimits };
    const renderers = definition.sources.map((source): Renderer => {
      const render = translate(definition, source, evaluateIfAllowed, { traced: true });
      return (given, defaults, where) => {
        meter.work += this.extraSteps;
        return render(given, defaults, where);
      };
    });
    this.traced = createTemplate(definition, renderers);
  }

  prepare(request: Request, scope: Scope = "request"): Prepared {
    if (!isDict(request)) badRequest("Expected a request, such as { messages }");
    let limits: Limits | undefined;
    const grownLimits = (): Limits => (limits ??= { ...DEFAULT_LIMITS, ...allowanceFor(request), ...this.ownLimits });
    const copy = within(this.base, grownLimits, () => {
      // Copying also reads what the template doesn't.
      meter.work += this.base.work * STEPS.mostPerWork;
      return withOrigins(request, scope);
    });
    return { request: copy.request, size: copy.size, grownLimits };
  }

  render(prepared: Prepared, options?: RenderOptions): Rendering {
    return this.run(prepared, options, (output) => within(this.base, prepared.grownLimits, () => describe(output)));
  }

  /** The text alone, which saves working out its runs. */
  text(prepared: Prepared, options?: RenderOptions): string {
    return this.run(prepared, options, rawText);
  }

  private run<T>(
    { request, size, grownLimits }: Prepared,
    options: RenderOptions | undefined,
    read: (output: Str) => T,
  ): T {
    const least = this.base.work * ORIGINS.leastPerWork;
    const capped = (wanted: number, perWork: number): number =>
      wanted <= this.base.work * perWork ? wanted : Math.min(wanted, grownLimits().work * perWork);
    // A caller's filter may trace another template in the middle of this one.
    const outer = originMeter.left;
    this.extraSteps = capped(size * STEPS.perValue, STEPS.mostPerWork);
    originMeter.left = capped(least + size * ORIGINS.perValue, ORIGINS.mostPerWork);
    try {
      return read(this.traced.apply(request as Request, options));
    } finally {
      originMeter.left = outer;
    }
  }
}

const tracers = new WeakMap<Template, Tracer>();

export function tracerOf(template: Template): Tracer {
  const tracer = tracers.get(template) ?? new Tracer(template);
  tracers.set(template, tracer);
  return tracer;
}
