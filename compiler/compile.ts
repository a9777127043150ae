import QuickLRU from "quick-lru";
import { badRequest } from "../runtime/chat/request.ts";
import {
  createTemplate,
  type Definition,
  type NamedSource,
  type Renderer,
  type Template,
} from "../runtime/chat/template.ts";
import type { Extensions } from "../runtime/environment.ts";
import { DEFAULT_LIMITS, type Limits } from "../runtime/limits.ts";
import { buildClosures } from "./emit/closures.ts";
import { evaluateJavaScript } from "./emit/javascript.ts";
import type { Program } from "./lower/ir.ts";
import { lower } from "./lower/lower.ts";
import { located } from "./refusal.ts";
import { LONGEST_CACHED_SOURCE } from "./syntax/parse.ts";

export interface CompileOptions extends Extensions {
  /** The file name that errors show. */
  name?: string;
  /** Variables such as `bos_token`, which a request may override. */
  specialTokens?: Record<string, string>;
  /** Changes the limits that stop a runaway template. */
  limits?: Partial<Limits>;
}

export type Backend = "javascript" | "closures";

const renderers = new QuickLRU<string, Renderer>({ maxSize: 64 });
let evalIsForbidden = false;

function limitsOf({ limits = {} }: Definition): Limits {
  for (const [name, value] of Object.entries(limits)) {
    if (!Object.hasOwn(DEFAULT_LIMITS, name))
      badRequest(`No limit is named "${name}"; there are ${Object.keys(DEFAULT_LIMITS).join(", ")}`);
    if (typeof value !== "number" || !(value >= 0)) badRequest(`limits.${name} must be a number, zero or more`);
  }
  return { ...DEFAULT_LIMITS, ...limits };
}

/** Lowers one of a definition's sources, and hands the result to an emitter. */
export function translate<T>(
  definition: Definition,
  source: NamedSource,
  emit: (program: Program) => T,
  { traced = false, optimized = true } = {},
): T {
  const names = { filters: Object.keys(definition.filters ?? {}), globals: Object.keys(definition.globals ?? {}) };
  return located(source, () => emit(lower(source.source, limitsOf(definition), { ...names, traced, optimized })));
}

export function evaluateIfAllowed(program: Program): Renderer {
  try {
    if (!evalIsForbidden) return evaluateJavaScript(program);
  } catch (error) {
    if (!(error instanceof EvalError)) throw error;
    evalIsForbidden = true;
  }
  return buildClosures(program);
}

export function compileDefinition(definition: Definition, backend: Backend = "javascript"): Template {
  const { sourceLength, nesting } = limitsOf(definition);
  const names = [definition.filters, definition.globals].map((table) => Object.keys(table ?? {}));
  const settings = JSON.stringify([backend, sourceLength, nesting, names]);
  const rendererOf = (source: NamedSource): Renderer => {
    const key = settings + source.source;
    const renderer =
      renderers.get(key) ?? translate(definition, source, backend === "closures" ? buildClosures : evaluateIfAllowed);
    if (key.length <= LONGEST_CACHED_SOURCE) renderers.set(key, renderer);
    return renderer;
  };
  return createTemplate(definition, definition.sources.map(rendererOf));
}

/** Compiles a chat template. It throws a TemplateError of kind "syntax" if the source is not valid Jinja. */
export function compile(
  source: string,
  { name = "<template>", specialTokens, filters, globals, limits }: CompileOptions = {},
): Template {
  if (typeof source !== "string") badRequest("compile takes a template's source as a string");
  return compileDefinition({
    sources: [{ name: "default", file: name, source }],
    specialTokens,
    filters,
    globals,
    limits,
  });
}
