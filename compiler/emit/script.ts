// Generated code as plain data, and the way from there to a function. Nothing here loads the compiler.
import type { Renderer } from "../../runtime/chat/template.ts";
import type { Site } from "../../runtime/errors.ts";
import * as helpers from "../../runtime/helpers.ts";

export interface Script {
  /** The body of a function of `helpers` and `sites` that returns a Renderer. */
  body: string;
  sites: Site[];
}

export function runScript({ body, sites }: Script): Renderer {
  return new Function("helpers", "sites", body)(helpers, sites);
}
