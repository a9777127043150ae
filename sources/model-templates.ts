import type { Definition } from "../runtime/chat/template.ts";
import { ModelError } from "../workers/model-error.ts";
import { labelOf, type ModelFiles, readConfig, readTextIn } from "./files.ts";
import { type Config, isObject } from "./json.ts";
import { readSpecialTokens } from "./special-tokens.ts";

type Sources = Definition["sources"];

/** Ollama names its files by their checksums. */
export const GGUF_FILE = /\.gguf$|(?<![^\\/])sha256-[0-9a-f]{64}$/i;
export const DEFAULT_FILE = "chat_template.jinja";
export const NAMED_FILE = /^additional_chat_templates\/([^/]+)\.jinja$/;
export const TOKENIZER_CONFIG = "tokenizer_config.json";
export const PROCESSOR_TEMPLATE = "chat_template.json";

export const hasGguf = (files: ModelFiles): boolean => files.list().some((name) => GGUF_FILE.test(name));

/** A template inside another file. Positions in errors count from the template's start, so the label says which it is. */
export function embeddedSource(label: string, name: string, source: string): Sources[number] {
  return { name, file: `${label}#${name === "default" ? "chat_template" : name}`, source };
}

/** A config's `chat_template`: a string, a list of `{ name, template }`, or an object from names to templates. */
export function templatesIn(config: Config | undefined, label: string): Sources {
  const value = config?.chat_template;
  if (value === undefined || value === null) return [];
  const pairs: [unknown, unknown][] = Array.isArray(value)
    ? value.map((item) => [item?.name, item?.template])
    : Object.entries(isObject(value) ? value : { default: value });
  return [...new Map(pairs)].map(([name, source]) => {
    if (typeof name === "string" && typeof source === "string") return embeddedSource(label, name, source);
    throw new ModelError(
      "corrupt",
      `${label}: chat_template must be a string, or a list of objects with a "name" and a "template"`,
    );
  });
}

async function readTemplateFiles(files: ModelFiles): Promise<Sources> {
  const named = files.list().filter((file) => NAMED_FILE.test(file));
  const sources = await Promise.all(
    [...files.list().filter((file) => file === DEFAULT_FILE), ...named].map(async (file) => ({
      name: NAMED_FILE.exec(file)?.[1] ?? "default",
      file: labelOf(files, file),
      source: await readTextIn(files, file),
    })),
  );
  // Of two with one name the later wins, as in transformers.
  return [...new Map(sources.map((source) => [source.name, source])).values()];
}

/** The templates and special tokens of a folder or a Hub model. The first place that has a template gives them all. */
export async function readModelTemplates(files: ModelFiles): Promise<Definition> {
  if (files.format) return files.format;
  const config = (await readConfig(files, TOKENIZER_CONFIG)) ?? {};
  let sources = await readTemplateFiles(files);
  if (!sources.length) sources = templatesIn(config, labelOf(files, TOKENIZER_CONFIG));
  if (!sources.length) {
    sources = templatesIn(await readConfig(files, PROCESSOR_TEMPLATE), labelOf(files, PROCESSOR_TEMPLATE));
  }
  if (sources.length) return { sources, specialTokens: await readSpecialTokens(files, config) };
  if (hasGguf(files)) {
    const { anyGguf, ggufTemplates } = await import("./gguf.ts");
    return ggufTemplates(files.gguf ?? (await anyGguf(files)).gguf);
  }
  const other = files.list().find((name) => name.endsWith(".jinja"));
  throw new ModelError(
    "not-found",
    `${files.label} has no chat template in ${DEFAULT_FILE}, ${TOKENIZER_CONFIG} or ${PROCESSOR_TEMPLATE}. ` +
      (other ? `To use ${other}, give that file's path.` : "Base models usually have none."),
  );
}
