import { type Definition, definitionOf, type Template } from "../../runtime/chat/template.ts";
import { viewOf } from "../../runtime/values/fields.ts";
import { hasFile, labelOf, type ModelFiles, type OpenOptions, readConfig } from "../../sources/files.ts";
import { readModelTemplates, TOKENIZER_CONFIG } from "../../sources/model-templates.ts";
import { readSpecialTokens } from "../../sources/special-tokens.ts";
import { TOKENIZER_FILE } from "../../sources/tokenizer-files.ts";
import { ModelError } from "../../workers/model-error.ts";
import { readProcessor } from "../images/processor.ts";
import { type BuildOptions, buildTokenizer, type Parts, partsOf } from "./build.ts";
import type { PromptTokenizer } from "./chat-tokenizer.ts";
import { type TokenizerFile, tokenizerFileOf } from "./read-vocabulary.ts";

export interface TokenizerOptions extends OpenOptions, BuildOptions {
  /** A template, or a source that `loadTemplate` takes, in place of the model's own. */
  template?: Template | string;
}

/** Tokenizers of the same files that are given the same object read tokenizer.json only once. */
export interface SharedReading {
  file?: TokenizerFile;
}

/** From the first config that states any. Encoding needs none of them, so a file that is broken or not cached is passed over. */
async function readEndTokens(files: ModelFiles): Promise<number[]> {
  for (const name of ["generation_config.json", "config.json", "genai_config.json"]) {
    const config = viewOf(await readConfig(files, name).catch(() => undefined));
    const stated = config.eos_token_id ?? viewOf(config.text_config ?? config.model).eos_token_id;
    if (stated != null) return [stated].flat().filter((id): id is number => Number.isInteger(id));
  }
  return [];
}

export async function readParts(files: ModelFiles, options: BuildOptions, shared: SharedReading = {}): Promise<Parts> {
  const { label, gguf } = files;
  const config = (await readConfig(files, TOKENIZER_CONFIG)) ?? {};
  const specialTokens = await readSpecialTokens(files, config);
  if (gguf) {
    if (options.autoTokenizer) {
      throw new ModelError("unsupported", `autoTokenizer doesn't apply to ${label}, whose tokenizer is llama.cpp's`);
    }
    const { ggufVocabulary } = await import("./gguf/vocabulary.ts");
    const { endTokensOf, ordinaryMarkersOf } = await import("./gguf/token-kinds.ts");
    const vocabulary = ggufVocabulary(gguf, Object.values(specialTokens));
    const ordinaryMarkers = ordinaryMarkersOf(gguf, vocabulary.added);
    return { label, vocabulary, specialTokens, sides: config, endTokens: endTokensOf(gguf), ordinaryMarkers };
  }
  if (!hasFile(files, TOKENIZER_FILE)) {
    throw new ModelError(
      "not-found",
      `${label} has no ${TOKENIZER_FILE}. A fast tokenizer's save_pretrained writes one.`,
    );
  }
  const addedTokens = config.added_tokens_decoder ? undefined : await readConfig(files, "added_tokens.json");
  const model = options.autoTokenizer ? await readConfig(files, "config.json") : undefined;
  const configs = { label, config, specialTokens, addedTokens, model };
  const endTokens = await readEndTokens(files);
  const processor = await readProcessor(files);
  shared.file ??= tokenizerFileOf(await files.read(TOKENIZER_FILE), labelOf(files, TOKENIZER_FILE));
  return { ...partsOf(shared.file, configs, options), endTokens, processor };
}

export async function readTokenizer(
  files: ModelFiles,
  options: TokenizerOptions,
  loadDefinition: (source: string, options: OpenOptions) => Promise<Definition>,
  shared?: SharedReading,
): Promise<PromptTokenizer> {
  const { template, hubUrl, hubToken } = options;
  const definition =
    typeof template === "string"
      ? await loadDefinition(template, { hubUrl, hubToken })
      : template === undefined
        ? await readModelTemplates(files)
        : definitionOf(template);
  return buildTokenizer(await readParts(files, options, shared), definition, options);
}
