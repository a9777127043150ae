// A template under check, with the means to try it and changed copies of it.

import { renderingOrRefusal } from "../../chat/probe/outcome.ts";
import { CLOCK } from "../../chat/probe/prober.ts";
import { compileDefinition, translate } from "../../compiler/compile.ts";
import { located } from "../../compiler/refusal.ts";
import type { Request } from "../../runtime/chat/request.ts";
import type { Definition, Template } from "../../runtime/chat/template.ts";
import type { TemplateError } from "../../runtime/errors.ts";
import { GLOBALS } from "../../runtime/globals.ts";
import { DEFAULT_LIMITS } from "../../runtime/limits.ts";
import { type Outline, outlineOf } from "./outline.ts";

/** For a template file that comes without its model. */
const STAND_IN_TOKENS = { bos_token: "<s>", eos_token: "</s>" };

/** One of a definition's templates, as a definition of its own. */
export function singleOut(definition: Definition, index: number): Definition {
  const specialTokens = { ...STAND_IN_TOKENS, ...definition.specialTokens };
  return { ...definition, sources: [definition.sources[index]], specialTokens };
}

export function outline({ sources: [named], limits, filters = {} }: Definition): Outline {
  return located(named, () => outlineOf(named.source, { ...DEFAULT_LIMITS, ...limits }, Object.keys(filters)));
}

/** The compiler fetches every name that a branch assigns, even one that is never read unassigned. */
export function variablesOf(definition: Definition, { unbound }: Outline): string[] {
  const names = translate(definition, definition.sources[0], ({ variables }) => variables);
  return names
    .filter(
      (name) => unbound.has(name) && !Object.hasOwn(GLOBALS, name) && !Object.hasOwn(definition.globals ?? {}, name),
    )
    .sort();
}

export function withSource(definition: Definition, source: string): Template {
  return compileDefinition({ ...definition, sources: [{ ...definition.sources[0], source }] });
}

/** The prompt, or why the template refuses the request. */
export function outcomeOf(template: Template, request: Request): string | TemplateError {
  return renderingOrRefusal(() => template.apply(request, CLOCK));
}
