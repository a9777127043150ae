import { compileDefinition } from "../../compiler/compile.ts";
import type { Definition, Template } from "../../runtime/chat/template.ts";
import { definitionOf } from "../../runtime/chat/template.ts";
import { loadDefinition } from "../../sources/definition.ts";
import { type ModelFiles, type OpenOptions, readConfig } from "../../sources/files.ts";
import type { Config } from "../../sources/json.ts";
import { ModelError } from "../../sources/model-error.ts";
import { readModelTemplates, TOKENIZER_CONFIG } from "../../sources/model-templates.ts";
import { openTokenizerFiles } from "../../sources/open.ts";
import { readSpecialTokens } from "../../sources/special-tokens.ts";
import { looksLikeMarker } from "./added-tokens.ts";
import { readAutoTokenizer } from "./auto-tokenizer.ts";
import { type ChatTokenizer, PromptTokenizer } from "./chat-tokenizer.ts";
import { readDeclaredTokens, withDeclaredTokens } from "./declared-tokens.ts";
import { readVocabulary } from "./read-vocabulary.ts";
import { turnBoundaries } from "./turn-tokens.ts";
import type { Vocabulary } from "./vocabulary.ts";

export interface TokenizerOptions extends OpenOptions {
  /** A template, or a source that `loadTemplate` takes, in place of the model's own. */
  template?: Template | string;
  /** Variables such as `bos_token` or `pad_token`, in place of the model's own. */
  specialTokens?: Record<string, string>;
  /** Added tokens that count as control tokens although the tokenizer doesn't mark them special. */
  extraControlTokens?: readonly string[];
  /** Gives the ids and padding side of transformers' AutoTokenizer, which rebuilds some tokenizers, and not the file's. */
  autoTokenizer?: boolean;
}

async function chooseTemplate(files: ModelFiles, template: Template | string | undefined): Promise<Definition> {
  if (template === undefined) return readModelTemplates(files);
  return typeof template === "string" ? loadDefinition(template) : definitionOf(template);
}

function listedSpecialTokens(config: Config): string[] {
  const lists = [config.additional_special_tokens, config.extra_special_tokens].filter(Array.isArray);
  return lists.flat().map((token) => token?.content ?? token);
}

interface Parts {
  vocabulary: Vocabulary;
  /** The model's own. */
  specialTokens: Record<string, string>;
  /** Where `padding_side` and `truncation_side` are. */
  sides: Config;
}

async function readParts(
  files: ModelFiles,
  { autoTokenizer, extraControlTokens = [] }: TokenizerOptions,
): Promise<Parts> {
  if (files.gguf && autoTokenizer)
    throw new ModelError(
      "unsupported",
      `autoTokenizer doesn't apply to ${files.label}, whose tokenizer is llama.cpp's`,
    );
  const config = (await readConfig(files, TOKENIZER_CONFIG)) ?? {};
  const own = await readSpecialTokens(files, config);
  const listed = listedSpecialTokens(config);
  const auto = autoTokenizer ? await readAutoTokenizer(files, config, own, listed) : undefined;
  const specialTokens = auto?.specialTokens ?? own;
  const special = [...Object.values(specialTokens), ...listed];
  const controls = [...special, ...extraControlTokens];
  let sides = config;
  if (files.gguf) {
    const { ggufVocabulary } = await import("./gguf/vocabulary.ts");
    return { vocabulary: ggufVocabulary(files.gguf, controls), specialTokens, sides };
  }
  const declared = await readDeclaredTokens(files, config, special);
  const vocabulary = await readVocabulary(files, controls, (definition, ids) => {
    if (!auto) return withDeclaredTokens(definition, declared, special, ids);
    sides = auto.sidesOf(definition);
    return auto.rebuild(definition, declared, ids);
  });
  return { vocabulary, specialTokens, sides };
}

export async function openTokenizer(files: ModelFiles, options: TokenizerOptions = {}): Promise<PromptTokenizer> {
  const { extraControlTokens: extra = [] } = options;
  const definition = await chooseTemplate(files, options.template);
  const { vocabulary, specialTokens: own, sides } = await readParts(files, options);
  // As in transformers, a template from elsewhere sees this model's special tokens.
  const specialTokens = { ...definition.specialTokens, ...own, ...options.specialTokens };
  const template = compileDefinition({ ...definition, specialTokens });
  if (vocabulary.added.some((token) => !token.control && looksLikeMarker(token))) {
    for (const token of turnBoundaries(template, vocabulary.added)) token.control = true;
  }
  for (const token of extra) {
    if (vocabulary.added.some(({ content }) => content === token)) continue;
    throw new ModelError(
      "not-found",
      `extraControlTokens: ${JSON.stringify(token)} is not an added token of ${files.label}`,
    );
  }
  return new PromptTokenizer(vocabulary, template, {
    specialTokens,
    padsLeft: sides.padding_side === "left",
    cutsLeft: sides.truncation_side === "left",
  });
}

/** Loads a model's tokenizer and template from a folder, a tokenizer.json, a GGUF file or a Hub id. Fetches no weights. */
export async function loadTokenizer(source: string, options: TokenizerOptions = {}): Promise<ChatTokenizer> {
  return openTokenizer(await openTokenizerFiles(source, options), options);
}
