// Chooses one model among GGUF files, and reads its templates.
import type { Definition } from "../runtime/chat/template.ts";
import { ModelError } from "../workers/model-error.ts";
import { type GgufModel, labelOf, type ModelFiles } from "./files.ts";
import { readGgufHeader } from "./gguf-header.ts";
import { embeddedSource, GGUF_FILE } from "./model-templates.ts";
import { withoutOllamaDialect } from "./ollama.ts";

export type GgufFiles = ModelFiles & { gguf: GgufModel };

const TEMPLATE_KEY = /^tokenizer\.chat_template(?:\.(.+))?$/;
const PART = /-(\d{5})-of-(\d{5})(?=\.gguf$)/i;

/** GGUF's name for each special token. "seperator" is how the format spells it. */
const TOKEN_KEYS = {
  bos_token: "bos",
  eos_token: "eos",
  unk_token: "unknown",
  sep_token: "seperator",
  pad_token: "padding",
  cls_token: "cls",
  mask_token: "mask",
};

export function ggufSpecialTokens({ metadata }: GgufModel): Record<string, string> {
  const vocabulary = metadata["tokenizer.ggml.tokens"];
  const specialTokens: Record<string, string> = {};
  for (const [name, key] of Object.entries(TOKEN_KEYS)) {
    const token = Array.isArray(vocabulary) && vocabulary[Number(metadata[`tokenizer.ggml.${key}_token_id`])];
    if (typeof token === "string") specialTokens[name] = token;
  }
  return specialTokens;
}

export function ggufTemplates(gguf: GgufModel): Definition {
  const { label, metadata } = gguf;
  const sources = Object.entries(metadata).flatMap(([key, source]) => {
    const match = TEMPLATE_KEY.exec(key);
    return match && typeof source === "string" ? [embeddedSource(label, match[1] ?? "default", source)] : [];
  });
  if (!sources.length) {
    const remedy = "Name its model's Hub id, a .jinja file or a built-in format as the template.";
    throw new ModelError("not-found", `${label} has no chat template (tokenizer.chat_template). ${remedy}`);
  }
  return { sources, specialTokens: ggufSpecialTokens(gguf) };
}

/** The files of a split model, given any of them. */
export function partsOf(name: string): string[] {
  const total = PART.exec(name)?.[2];
  if (!Number(total)) return [name];
  const numbered = (part: number): string => name.replace(PART, `-${String(part).padStart(5, "0")}-of-${total}`);
  return Array.from({ length: Number(total) }, (_, index) => numbered(index + 1));
}

/** The model in one GGUF file, and nothing that lies beside it. Reads the header only, never the weights. */
export async function narrowToGguf(
  files: ModelFiles,
  parts: string[],
  label = labelOf(files, parts[0]),
): Promise<GgufFiles> {
  const gguf = { label, ...withoutOllamaDialect(await readGgufHeader(files, parts[0], label)) };
  return { ...files, list: () => parts, gguf };
}

/** The first file of each model. A vision projector and an importance matrix are not models. */
function modelsIn(files: ModelFiles): string[] {
  const isModel = (name: string): boolean => GGUF_FILE.test(name) && !/mmproj|imatrix\.gguf$/i.test(name);
  return files.list().filter((name) => isModel(name) && Number(PART.exec(name)?.[1] ?? 1) === 1);
}

/** The names that have the tag as whole words. Those that end with it come alone, so that Q6_K is not Q6_K_L. */
function tagged(names: string[], tag: string): string[] {
  const wordsOf = (name: string): string =>
    `-${name.replace(PART, "").replace(GGUF_FILE, "").replace(/[./]/g, "-").toLowerCase()}-`;
  const wanted = wordsOf(tag);
  const ending = names.filter((name) => wordsOf(name).replaceAll("_", "-").endsWith(wanted.replaceAll("_", "-")));
  return ending.length ? ending : names.filter((name) => wordsOf(name).includes(wanted));
}

/** The model whose name has `tag`, such as Q4_K_M, or else the only one. */
export async function chooseGguf(files: ModelFiles, tag?: string): Promise<GgufFiles> {
  const models = modelsIn(files);
  const names = tag ? tagged(models, tag) : models;
  // Of "m-Q4_K_M" and "m-UD-Q4_K_M", only the second has a longer tag to be named by.
  const [shortest, next] = names.toSorted((left, right) => left.length - right.length);
  if (shortest && (!next || (tag && shortest.length < next.length))) return narrowToGguf(files, partsOf(shortest));
  const all = models.length ? models : files.list().filter((name) => GGUF_FILE.test(name));
  const has = `${files.label} has: ${all.join(", ") || "none"}`;
  if (tag && !shortest) throw new ModelError("not-found", `No GGUF file is named ${tag}. ${has}`);
  const remedy = `Give the path of one GGUF file, or the end of its name as in ${files.label}:Q4_K_M.`;
  throw new ModelError("unsupported", `${remedy} ${has}`);
}

/** One model's quantizations all have its template and its tokenizer. */
export function anyGguf(files: ModelFiles): Promise<GgufFiles> {
  const [first] = modelsIn(files);
  return first && files.holdsOneModel ? narrowToGguf(files, partsOf(first)) : chooseGguf(files);
}
