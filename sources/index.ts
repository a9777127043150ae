import { compileDefinition } from "./compile.ts";
import type { Template } from "./index.ts";
import { type LoadOptions, loadDefinition } from "./sources/definition.ts";

export type { Progress } from "./sources/files.ts";
export type { LoadOptions };

/** Compiles the template of a .jinja file, a config file, a .gguf file, a model folder or a Hub id. Fetches no weights. */
export async function loadTemplate(source: string, options?: LoadOptions): Promise<Template> {
  return compileDefinition(await loadDefinition(source, options));
}
