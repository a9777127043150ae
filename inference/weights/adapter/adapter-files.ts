// From what a user names to a base model's files, and an adapter's over them.
import {
  hasFile,
  labelOf,
  type ModelFiles,
  type OpenFiles,
  type OpenOptions,
  readConfig,
  type Source,
} from "../../../sources/files.ts";
import {
  DEFAULT_FILE,
  hasGguf,
  NAMED_FILE,
  PROCESSOR_TEMPLATE,
  readModelTemplates,
  TOKENIZER_CONFIG,
} from "../../../sources/model-templates.ts";
import { TOKENIZER_FILE } from "../../../sources/tokenizer-files.ts";
import { ModelError } from "../../../workers/model-error.ts";
import { headerEnd, LENGTH_BYTES, notSafetensors, parseHeader } from "../safetensors-header.ts";
import { vocabularySizeOf } from "./adapter-tensors.ts";
import { ADAPTER_CONFIG, type Adapter, MERGE, readAdapterConfig } from "./lora-config.ts";

const ADAPTER_WEIGHTS = "adapter_model.safetensors";
const MODEL_WEIGHTS = /^model\.safetensors(?:\.index\.json)?$|\.onnx$/;
const SPECIAL_TOKENS = "special_tokens_map.json";
/** What training may have changed besides the weights and the template. */
const OWN_FILES = [TOKENIZER_FILE, TOKENIZER_CONFIG, SPECIAL_TOKENS, "generation_config.json"];

export interface ModelSource {
  /** The base model's files, with an adapter's tokenizer and template in place of its own. */
  files: ModelFiles;
  fetchAdapter?(): Promise<{ adapter: Adapter; vocabularySize: number | undefined }>;
}

/** A folder that also has a whole model is taken to have the adapter merged into it. */
const isOnlyAdapter = (files: ModelFiles): boolean =>
  hasFile(files, ADAPTER_CONFIG) && !files.list().some((name) => MODEL_WEIGHTS.test(name));

/** The files themselves, or the GGUF model among them if they have no other weights. */
async function withWeights(files: ModelFiles): Promise<ModelFiles> {
  if (files.gguf || !hasGguf(files) || files.list().some((name) => /\.(?:safetensors|onnx)$/.test(name))) return files;
  return (await import("../../../sources/gguf.ts")).chooseGguf(files);
}

async function hasTemplate(files: ModelFiles): Promise<boolean> {
  const isTemplate = (name: string): boolean =>
    [DEFAULT_FILE, PROCESSOR_TEMPLATE].includes(name) || NAMED_FILE.test(name);
  return files.list().some(isTemplate) || Boolean((await readConfig(files, TOKENIZER_CONFIG))?.chat_template);
}

async function overlay(base: ModelFiles, adapter: ModelFiles): Promise<ModelFiles> {
  // A GGUF model has no files but its parts, and keeps its own tokenizer.
  const own = base.gguf ? [] : OWN_FILES.filter((name) => hasFile(adapter, name));
  // The base's list of special tokens would override those of the adapter's config.
  const kept = base.list().filter((name) => name !== SPECIAL_TOKENS || !own.includes(TOKENIZER_CONFIG));
  const names = [...new Set([...kept, ...own])];
  const holderOf = (name: string): ModelFiles => (own.includes(name) ? adapter : base);
  const templateHolder = (await hasTemplate(adapter)) ? adapter : (await hasTemplate(base)) && base;
  return {
    ...base,
    list: () => names,
    read: (name, range) => holderOf(name).read(name, range),
    path: (name) => holderOf(name).path(name),
    format: templateHolder ? await readModelTemplates(templateHolder) : undefined,
  };
}

async function openBase(
  adapter: ModelFiles,
  name: string | undefined,
  open: (name: string) => Promise<ModelFiles>,
): Promise<ModelFiles> {
  const label = labelOf(adapter, ADAPTER_CONFIG);
  const remedy = `Load the base model, and give ${adapter.label} as its adapter.`;
  if (!name) throw new ModelError("not-found", `${label} has no base_model_name_or_path. ${remedy}`);
  return open(name).catch((cause: unknown) => {
    if (!(cause instanceof ModelError)) throw cause;
    throw new ModelError(cause.code, `Can't open the base model that ${label} names. ${remedy}\n${cause.message}`, {
      cause,
    });
  });
}

/** Opens a model with the adapter that is given for it, or the base model of a source that is only an adapter. */
export async function openModelSource(
  source: Source,
  options: OpenOptions & { adapter?: string },
  openFiles: OpenFiles,
): Promise<ModelSource> {
  const given = options.adapter;
  const named = await withWeights(await openFiles(source, options));
  if (!given && !isOnlyAdapter(named)) return { files: named };
  const files = given ? await openFiles(given, { ...options, revision: undefined }) : named;
  const { lora, base: baseName, revision } = await readAdapterConfig(files);
  if (!hasFile(files, ADAPTER_WEIGHTS)) {
    const isPickled = hasFile(files, "adapter_model.bin");
    const remedy = isPickled
      ? ". chatc doesn't read adapter_model.bin: save it again with safe_serialization=True"
      : "";
    throw new ModelError(isPickled ? "unsupported" : "not-found", `${files.label} has no ${ADAPTER_WEIGHTS}${remedy}`);
  }
  const base = given ? named : await openBase(files, baseName, (name) => openFiles(name, { ...options, revision }));
  if (isOnlyAdapter(base)) {
    throw new ModelError("unsupported", `${base.label} is an adapter itself, and can't take another. ${MERGE}`);
  }
  return {
    files: await overlay(base, files),
    async fetchAdapter() {
      const adapter = { label: files.label, file: await files.path(ADAPTER_WEIGHTS), lora };
      try {
        const end = headerEnd(await files.read(ADAPTER_WEIGHTS, [0, LENGTH_BYTES]));
        const tensors = new Map(parseHeader(await files.read(ADAPTER_WEIGHTS, [LENGTH_BYTES, end])));
        return { adapter, vocabularySize: vocabularySizeOf(tensors, lora) };
      } catch (cause) {
        throw notSafetensors(labelOf(files, ADAPTER_WEIGHTS), cause);
      }
    },
  };
}
