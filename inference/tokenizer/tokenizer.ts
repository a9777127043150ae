import { compileDefinition } from "../../compiler/compile.ts";
import type { Definition, Template } from "../../runtime/chat/template.ts";
import { definitionOf } from "../../runtime/chat/template.ts";
import { loadDefinition } from "../../sources/definition.ts";
import { reasonOf } from "../../sources/disk.ts";
import { hasFile, labelOf, type ModelFiles, type OpenOptions, readConfig } from "../../sources/files.ts";
import { type Config, parseJsonObject } from "../../sources/json.ts";
import { ModelError } from "../../sources/model-error.ts";
import { readModelTemplates } from "../../sources/model-templates.ts";
import { openTokenizerFiles, TOKENIZER_FILE } from "../../sources/open.ts";
import { readSpecialTokens } from "../../sources/special-tokens.ts";
import { decodeText } from "../../sources/text.ts";
import { scanTokenizer } from "./bpe/scan.ts";
import { type ChatTokenizer, PromptTokenizer } from "./chat-tokenizer.ts";
import { Vocabulary } from "./vocabulary.ts";

export interface TokenizerOptions extends OpenOptions {
  /** A template, or a source that `loadTemplate` takes, in place of the model's own. */
  template?: Template | string;
  /** Variables such as `bos_token` or `pad_token`, in place of the model's own. */
  specialTokens?: Record<string, string>;
  /** Added tokens that count as control tokens although the tokenizer doesn't mark them special. */
  extraControlTokens?: readonly string[];
}

async function readVocabulary(files: ModelFiles, controls: string[]): Promise<Vocabulary> {
  if (files.gguf) return (await import("./gguf/vocabulary.ts")).ggufVocabulary(files.gguf, controls);
  if (!hasFile(files, TOKENIZER_FILE)) {
    throw new ModelError(
      "not-found",
      `${files.label} has no ${TOKENIZER_FILE}. A fast tokenizer's save_pretrained writes one.`,
    );
  }
  const label = labelOf(files, TOKENIZER_FILE);
  const bytes = await files.read(TOKENIZER_FILE);
  const scanned = scanTokenizer(bytes);
  const definition = scanned?.definition ?? parseJsonObject(decodeText(bytes, label), label);
  try {
    return new Vocabulary(definition, controls, scanned?.tables);
  } catch (cause) {
    throw new ModelError("corrupt", `Can't read ${label}: ${reasonOf(cause)}`, { cause });
  }
}

async function chooseTemplate(files: ModelFiles, template: Template | string | undefined): Promise<Definition> {
  if (template === undefined) return readModelTemplates(files);
  return typeof template === "string" ? loadDefinition(template) : definitionOf(template);
}

function listedSpecialTokens(config: Config): string[] {
  const lists = [config.additional_special_tokens, config.extra_special_tokens].filter(Array.isArray);
  return lists.flat().map((token) => token?.content ?? token);
}

export async function openTokenizer(files: ModelFiles, options: TokenizerOptions = {}): Promise<PromptTokenizer> {
  const { extraControlTokens: extra = [] } = options;
  const definition = await chooseTemplate(files, options.template);
  const config = (await readConfig(files, "tokenizer_config.json")) ?? {};
  // As in transformers, a template from elsewhere sees this model's special tokens.
  const own = await readSpecialTokens(files, config);
  const specialTokens = { ...definition.specialTokens, ...own, ...options.specialTokens };
  const template = compileDefinition({ ...definition, specialTokens });
  const vocabulary = await readVocabulary(files, [...Object.values(own), ...listedSpecialTokens(config), ...extra]);
  for (const token of extra) {
    if (vocabulary.added.some(({ content }) => content === token)) continue;
    throw new ModelError(
      "not-found",
      `extraControlTokens: ${JSON.stringify(token)} is not an added token of ${files.label}`,
    );
  }
  return new PromptTokenizer(vocabulary, template, {
    specialTokens,
    padsLeft: config.padding_side === "left",
    cutsLeft: config.truncation_side === "left",
  });
}

/** Loads a model's tokenizer and template from a folder, a tokenizer.json, a GGUF file or a Hub id. Fetches no weights. */
export async function loadTokenizer(source: string, options: TokenizerOptions = {}): Promise<ChatTokenizer> {
  return openTokenizer(await openTokenizerFiles(source, options), options);
}
