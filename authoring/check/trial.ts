// Trial renders of a template under check, and of changed copies of it.

import { probing } from "../../chat/probe/budget.ts";
import { compileDefinition } from "../../compiler/compile.ts";
import { renderingOrRefusal } from "../../runtime/attempt.ts";
import type { Request } from "../../runtime/chat/request.ts";
import type { Definition, Template } from "../../runtime/chat/template.ts";
import type { TemplateError } from "../../runtime/errors.ts";

/** For a template file that comes without its model. */
export const STAND_IN_TOKENS = { bos_token: "<s>", eos_token: "</s>" };

/** One of a definition's templates, as a definition of its own. */
export function isolateTemplate(definition: Definition, index: number): Definition {
  const specialTokens = { ...STAND_IN_TOKENS, ...definition.specialTokens };
  return { ...definition, sources: [definition.sources[index]], specialTokens };
}

export function withSource(definition: Definition, source: string): Template {
  return compileDefinition({ ...definition, sources: [{ ...definition.sources[0], source }] });
}

/** The prompt, or why the template refuses the request. */
export function outcomeOf(template: Template, request: Request): string | TemplateError {
  return renderingOrRefusal(() => probing(template, (options) => template.apply(request, options)));
}
