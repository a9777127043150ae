import { evaluateIfAllowed, translate } from "../../compiler/compile.ts";
import { badRequest, type Request } from "../../runtime/chat/request.ts";
import { createTemplate, definitionOf, type RenderOptions, type Template } from "../../runtime/chat/template.ts";
import { locate } from "../../runtime/errors.ts";
import { DEFAULT_LIMITS, descend, type Limits, metered } from "../../runtime/limits.ts";
import { dictPairs, makeDict } from "../../runtime/values/dict.ts";
import { type Dict, isDict, type Str } from "../../runtime/values/kinds.ts";
import { rawText } from "../../runtime/values/text.ts";
import { fromRequest, type Path, piecesOf } from "../../runtime/values/traced-text.ts";

export interface Span {
  start: number;
  end: number;
  path: Path;
}

export type Range = [start: number, end: number];

export interface Rendering {
  text: string;
  spans: Span[];
  /** What `{% generation %}` blocks printed. */
  generated: Range[];
}

/** Tracing takes more steps than rendering, and should not refuse what `apply` accepts. */
const WORK_FACTOR = 4;

function withOrigins(value: unknown, path: Path, depth: number): unknown {
  if (typeof value === "string") return fromRequest(value, path);
  if (Array.isArray(value))
    return Array.from(value, (item, index) => withOrigins(item, [...path, index], descend(depth)));
  if (!isDict(value)) return value;
  return makeDict(
    dictPairs(value).map(([key, item]) => {
      const place = [...path, typeof key === "number" ? key : String(key)];
      // A variable's name is the template's, but a key inside one is data.
      return [depth ? withOrigins(key, place, descend(depth)) : key, withOrigins(item, place, descend(depth))];
    }),
  );
}

function describe(output: Str): Rendering {
  const rendering: Rendering = { text: rawText(output), spans: [], generated: [] };
  let start = 0;
  let previous: object | undefined;
  for (const { end, path, block } of piecesOf(output)) {
    const span = rendering.spans.at(-1);
    if (span && span.path === path && span.end === start) span.end = end;
    else if (path) rendering.spans.push({ start, end, path });
    if (block && block === previous) (rendering.generated.at(-1) as Range)[1] = end;
    else if (block) rendering.generated.push([start, end]);
    [start, previous] = [end, block];
  }
  return rendering;
}

/** A template compiled a second time, to code that carries origins through to its output. */
export class Tracer {
  private readonly traced: Template;
  private readonly limits: Limits;

  constructor(template: Template) {
    const definition = definitionOf(template);
    this.limits = { ...DEFAULT_LIMITS, ...definition.limits };
    this.limits.work *= WORK_FACTOR;
    const renderers = definition.sources.map((source) =>
      translate(definition, source, evaluateIfAllowed, { traced: true }),
    );
    this.traced = createTemplate({ ...definition, limits: this.limits }, renderers);
  }

  private within<T>(work: () => T): T {
    try {
      return metered(this.limits, work);
    } catch (thrown) {
      throw locate(thrown, undefined, [0]);
    }
  }

  /** A copy of the request whose strings know their paths. */
  prepare(request: Request): Dict {
    if (!isDict(request)) badRequest("Expected a request, such as { messages }");
    return this.within(() => withOrigins(request, [], 0) as Dict);
  }

  render(prepared: Dict, options?: RenderOptions): Rendering {
    const output: Str = this.traced.apply(prepared as Request, options);
    return this.within(() => describe(output));
  }
}

const tracers = new WeakMap<Template, Tracer>();

export function tracerOf(template: Template): Tracer {
  const tracer = tracers.get(template) ?? new Tracer(template);
  tracers.set(template, tracer);
  return tracer;
}
