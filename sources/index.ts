import type { Template } from "../chat/index.ts";
import { compileDefinition } from "../compiler/compile.ts";
import { type LoadOptions, loadDefinition } from "./definition.ts";

export { ModelError } from "../workers/model-error.ts";
export type { Progress } from "./files.ts";
export type { LoadOptions };

/** Compiles the template of a .jinja file, a config file, a .gguf file, a model folder or a Hub id. Fetches no weights. */
export async function loadTemplate(source: string, options?: LoadOptions): Promise<Template> {
  return compileDefinition(await loadDefinition(source, options));
}
