import type { Limits } from "../../runtime/limits.ts";
import { findScopes } from "../analyze/scopes.ts";
import { findTraits } from "../analyze/traits.ts";
import { parse } from "../syntax/parse.ts";
import { Context, type LowerOptions } from "./context.ts";
import type { Program, Step } from "./ir.ts";
import { lowerBody } from "./statements.ts";

/** Takes a template's source through every stage before the emitters. */
export function lower(source: string, limits: Limits, options: LowerOptions): Program {
  const template = parse(source, limits);
  const traits = findTraits(template, limits);
  const cx = new Context(traits, findScopes(template, traits), options);
  const main = cx.func;
  main.result = cx.capture(() => {
    cx.variables.enter(template, true);
    lowerBody(cx, template);
  });
  main.body = [...cx.variables.fetches.map((value): Step => ({ op: "do", value })), ...main.body];
  return { main, sites: cx.sites, variables: cx.scopes.requestVariables(options.globals) };
}
