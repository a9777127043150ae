import type { Definition } from "../runtime/chat/template.ts";
import { readJsonObject, readText, statOf } from "./disk.ts";
import type { OpenOptions } from "./files.ts";
import { ModelError } from "./model-error.ts";
import { GGUF_FILE, readModelTemplates, templatesIn } from "./model-templates.ts";
import { openFiles } from "./open.ts";
import { specialTokensIn } from "./special-tokens.ts";

export interface LoadOptions extends OpenOptions, Omit<Definition, "sources"> {
  /** One of a model's named templates. Without it, `tool_use` serves requests with tools and `default` the rest. */
  name?: string;
}

/** Weights given by mistake are refused unread. */
const MAX_FILE_MEGABYTES = 64;

async function readConfigFile(path: string): Promise<Definition> {
  const config = await readJsonObject(path);
  const sources = templatesIn(config, path);
  if (sources.length) return { sources, specialTokens: specialTokensIn(config) };
  const format = (await import("./formats.ts")).tableDefinition(config, path);
  if (format) return format;
  throw new ModelError(
    "not-found",
    `${path} has no chat_template, nor a format's "user" and "assistant". ` +
      "If the template is in a file beside it, give the model's folder.",
  );
}

async function readSource(source: string, options: OpenOptions): Promise<Definition> {
  const stats = await statOf(source);
  if (!stats || stats.isDirectory() || GGUF_FILE.test(source))
    return readModelTemplates(await openFiles(source, options));
  if (stats.size > MAX_FILE_MEGABYTES * 1e6) {
    throw new ModelError(
      "unsupported",
      `${source} is over ${MAX_FILE_MEGABYTES} MB, so not a template. Give the model's folder.`,
    );
  }
  if (/\.json$/i.test(source)) return readConfigFile(source);
  return { sources: [{ name: "default", file: source, source: await readText(source) }] };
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
