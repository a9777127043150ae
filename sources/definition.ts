import type { Definition } from "../runtime/chat/template.ts";
import { ModelError } from "../workers/model-error.ts";
import { readText, statOf } from "./disk.ts";
import type { OpenOptions } from "./files.ts";
import { readModelTemplates } from "./model-templates.ts";
import { isGgufFile, openFiles } from "./open.ts";
import { definitionInFile } from "./template-file.ts";

export interface LoadOptions extends OpenOptions, Omit<Definition, "sources"> {
  /** One of a model's named templates. Without it, `tool_use` serves requests with tools and `default` the rest. */
  name?: string;
}

async function readSource(source: string, options: OpenOptions): Promise<Definition> {
  const stats = await statOf(source);
  if (!stats || stats.isDirectory() || (await isGgufFile(source)))
    return readModelTemplates(await openFiles(source, options));
  return definitionInFile(source, stats.size, () => readText(source));
}

/** Everything that compiling needs, from a template, config or GGUF file, a model folder, a Hub id or a format. */
export async function loadDefinition(source: string, options: LoadOptions = {}): Promise<Definition> {
  const { name, filters, globals, limits } = options;
  const found = await readSource(source, options);
  const sources = found.sources.filter((candidate) => name === undefined || candidate.name === name);
  if (!sources.length) {
    const names = found.sources.map((candidate) => candidate.name).join(", ");
    throw new ModelError("not-found", `${source} has no template named "${name}". It has: ${names}`);
  }
  return { sources, specialTokens: { ...found.specialTokens, ...options.specialTokens }, filters, globals, limits };
}
