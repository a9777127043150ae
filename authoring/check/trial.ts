// Trial renders of a template under check, and of changed copies of it.

import { probing } from "../../chat/probe/budget.ts";
import { tracerOf } from "../../chat/trace/tracer.ts";
import { compileDefinition } from "../../compiler/compile.ts";
import { renderingOrRefusal } from "../../runtime/attempt.ts";
import type { Request } from "../../runtime/chat/request.ts";
import { createTemplate, type Definition, type Template } from "../../runtime/chat/template.ts";
import type { TemplateError } from "../../runtime/errors.ts";

/** For a template file that comes without its model. */
export const STAND_IN_TOKENS = { bos_token: "<s>", eos_token: "</s>" };

/** One of a definition's templates, as a definition of its own. */
export function isolateTemplate(definition: Definition, index: number): Definition {
  const specialTokens = { ...STAND_IN_TOKENS, ...definition.specialTokens };
  return { ...definition, sources: [definition.sources[index]], specialTokens };
}

function copyOf(definition: Definition, source: string): Definition {
  return { ...definition, sources: [{ ...definition.sources[0], source }] };
}

export function withSource(definition: Definition, source: string): Template {
  return compileDefinition(copyOf(definition, source));
}

/** A copy that gives a trace's text and spans and nothing else, which saves compiling it a second time for `apply`. */
export function withSourceToTrace(definition: Definition, source: string): Template {
  const template = createTemplate(copyOf(definition, source), []);
  tracerOf(template);
  return template;
}

/** The prompt, or why the template refuses the request. */
export function outcomeOf(template: Template, request: Request): string | TemplateError {
  return renderingOrRefusal(() => probing(template, (options) => template.apply(request, options)));
}
