import { type Extensions, environment } from "../environment.ts";
import { locate, type SourceFile } from "../errors.ts";
import { DEFAULT_LIMITS, exceeded, type Limits, meter } from "../limits.ts";
import { truthy } from "../values/compare.ts";
import { withValue } from "../values/dict.ts";
import type { Fields } from "../values/fields.ts";
import { type Dict, isDict, isString, type Str } from "../values/kinds.ts";
import { checkPrototype, fields, hasPlainPrototype } from "../values/lookup.ts";
import { rawText } from "../values/text.ts";
import { allowanceFor } from "./allowance.ts";
import { BAD_MESSAGES, normalizeMessages } from "./messages.ts";
import { renderPrefill } from "./prefill.ts";
import { badRequest, type Request } from "./request.ts";

export interface RenderOptions {
  /** The time that `strftime_now` sees, read as local time. */
  now?: Date;
}

/** What chatc's own callers may add. Compiled modules read this shape, so fields may be added but not changed. */
export interface MeteredOptions extends RenderOptions {
  /** The steps that the render starts with, in place of `limits.work`. It leaves there what it didn't take. */
  budget?: { work: number };
}

export interface Template {
  /** Python's `apply_chat_template(tokenize=False)`. */
  apply(request: Request, options?: RenderOptions): string;
  /** Plain Jinja: no checks on the variables, and no defaults for `tools` and the rest. */
  render(variables?: object, options?: RenderOptions): string;
}

export interface NamedSource extends SourceFile {
  /** "default", "tool_use", or any other name that a model gives a template. */
  name: string;
}

/** All that a template is made from. Compiled modules store this shape, so fields may be added but not changed. */
export interface Definition extends Extensions {
  sources: NamedSource[];
  specialTokens?: Record<string, string>;
  limits?: Partial<Limits>;
  /** A module of format 1 prints messages as they are given, and so must whatever is compiled from its definition. */
  keepsMessages?: boolean;
}

/** Where a template keeps its definition for `trace` and its kin. The number is the stored format's version. */
export const DEFINITION: unique symbol = /* @__PURE__ */ Symbol.for("chatc.definition.2");
const DEFINITION_1: unique symbol = /* @__PURE__ */ Symbol.for("chatc.definition.1");

type Stored = Template & { [DEFINITION]?: Definition; [DEFINITION_1]?: Definition };

/** What a template was made from. A compiled module keeps it too. */
export function definitionOf(template: Stored | undefined): Definition {
  const first = template?.[DEFINITION_1];
  if (first) return { ...first, keepsMessages: true };
  return template?.[DEFINITION] ?? badRequest("Expected a template from compile, loadTemplate or a compiled module");
}

/** What the compiler makes of one source. A variable that is not `given` comes from `defaults`. */
export type Renderer = (given: Dict, defaults: Record<string, unknown>, where: SourceFile) => Str;

/** The index of the source that serves a request with these tools. */
export function chooseSource(sources: NamedSource[], tools: unknown): number {
  if (sources.length === 1) return 0;
  const names = sources.map(({ name }) => name);
  const index = names.indexOf(tools != null && names.includes("tool_use") ? "tool_use" : "default");
  return index < 0 ? badRequest(`No template is the default; pick one by name: ${names.join(", ")}`) : index;
}

function checkDicts(name: string, list: unknown): void {
  if (list != null && !(Array.isArray(list) && list.every(isDict))) badRequest(`"${name}" must be a list of objects`);
}

export const CHAT_DEFAULTS: Record<string, unknown> = { tools: null, documents: null, add_generation_prompt: false };

/** Generated code reads the defaults directly, so they inherit nothing. */
function ownOnly(values: object): Record<string, unknown> {
  return Object.setPrototypeOf(values, null);
}

/** Under `trace`, the renderers and so `apply` and `render` give traced text in place of a string. */
export function createTemplate(definition: Definition, renderers: Renderer[]): Template {
  const { sources, specialTokens } = definition;
  const limits = { ...DEFAULT_LIMITS, ...definition.limits };
  const plainDefaults = ownOnly({ ...specialTokens });
  const chatDefaults = ownOnly({ ...specialTokens, ...CHAT_DEFAULTS });

  const grow = (input: Dict): Limits => ({ ...limits, ...allowanceFor(input), ...definition.limits });

  function renderPlain(variables: Dict): Str {
    const index = chooseSource(sources, fields(variables).tools);
    return renderers[index](variables, plainDefaults, sources[index]);
  }

  function renderChat(request: Dict): Str {
    const view = hasPlainPrototype(request, request.constructor) ? (request as Fields) : fields(request);
    const { messages, tools, documents, add_generation_prompt, continue_final_message: field } = view;
    if (!Array.isArray(messages) || !messages.length) badRequest(BAD_MESSAGES);
    checkDicts("tools", tools);
    checkDicts("documents", documents);
    const index = chooseSource(sources, tools);
    const normal = definition.keepsMessages ? messages : normalizeMessages(messages);
    if (field === undefined && normal === messages) return renderers[index](request, chatDefaults, sources[index]);
    // Python's templates never see this argument.
    const rest = field === undefined ? request : withValue(request, "continue_final_message", undefined);
    const render = (chat: unknown[]): Str =>
      renderers[index](withValue(rest, "messages", chat), chatDefaults, sources[index]);
    if (!truthy(field)) return render(normal);
    if (truthy(add_generation_prompt))
      badRequest("continue_final_message and add_generation_prompt exclude each other");
    return renderPrefill(normal, isString(field) ? rawText(field) : "content", sources[index].source, render);
  }

  function run(render: (input: Dict) => Str, input: unknown, options?: MeteredOptions): string {
    if (!isDict(input)) badRequest("Expected an object, such as { messages }");
    // A caller's filter may render another template in the middle of this one.
    const { limits: outerLimits, work, depth, grown, input: outerInput } = meter;
    const budget = options?.budget;
    const { extensions, now } = environment;
    meter.limits = limits;
    meter.grown = grow;
    meter.input = input;
    meter.work = (budget ?? limits).work;
    meter.depth = 0;
    environment.extensions = definition;
    environment.now = options?.now;
    try {
      checkPrototype();
      const output = render(input);
      return rawText(output).length > limits.stringLength ? exceeded("stringLength") : (output as string);
    } catch (thrown) {
      throw locate(thrown, sources[0], [0]);
    } finally {
      if (budget) budget.work = meter.work;
      meter.limits = outerLimits;
      meter.grown = grown;
      meter.input = outerInput;
      meter.work = work;
      meter.depth = depth;
      environment.extensions = extensions;
      environment.now = now;
    }
  }

  return {
    apply: (request, options) => run(renderChat, request, options),
    render: (variables = {}, options) => run(renderPlain, variables, options),
    [DEFINITION]: definition,
  } as Template;
}
