// Puts a tokenizer together from a model's files, once they are read.
import { compileDefinition } from "../../compiler/compile.ts";
import type { Definition } from "../../runtime/chat/template.ts";
import type { Config } from "../../sources/json.ts";
import { ModelError } from "../../sources/model-error.ts";
import { looksLikeMarker } from "./added-tokens.ts";
import { autoTokenizerOf } from "./auto-tokenizer.ts";
import { PromptTokenizer } from "./chat-tokenizer.ts";
import { type Configs, declaredTokensIn, withDeclaredTokens } from "./declared-tokens.ts";
import { readVocabulary } from "./read-vocabulary.ts";
import { turnBoundaries } from "./turn-tokens.ts";
import type { Vocabulary } from "./vocabulary.ts";

export interface BuildOptions {
  /** Variables such as `bos_token` or `pad_token`, in place of the model's own. */
  specialTokens?: Record<string, string>;
  /** Added tokens that count as control tokens although the tokenizer doesn't mark them special. */
  extraControlTokens?: readonly string[];
  /** Gives the ids and padding side of transformers' AutoTokenizer, which rebuilds some tokenizers, and not the file's. */
  autoTokenizer?: boolean;
}

export interface Parts {
  label: string;
  vocabulary: Vocabulary;
  /** The model's own. */
  specialTokens: Record<string, string>;
  /** Where `padding_side` and `truncation_side` are. */
  sides: Config;
  endTokens?: number[];
}

function listedSpecialTokens(config: Config): string[] {
  const lists = [config.additional_special_tokens, config.extra_special_tokens].filter(Array.isArray);
  return lists.flat().map((token) => token?.content ?? token);
}

export function partsOf(file: Uint8Array | Config, fileLabel: string, configs: Configs, options: BuildOptions): Parts {
  const listed = listedSpecialTokens(configs.config);
  const auto = options.autoTokenizer ? autoTokenizerOf(configs, listed) : undefined;
  const { specialTokens } = auto ?? configs;
  const special = [...Object.values(specialTokens), ...listed];
  const declared = declaredTokensIn(configs, special);
  let sides = configs.config;
  const vocabulary = readVocabulary(file, fileLabel, special, (definition, ids) => {
    if (!auto) return withDeclaredTokens(definition, declared, special, ids);
    sides = auto.sidesOf(definition);
    return auto.rebuild(definition, declared, ids);
  });
  return { label: configs.label, vocabulary, specialTokens, sides };
}

export function buildTokenizer(parts: Parts, definition: Definition, options: BuildOptions): PromptTokenizer {
  const { label, vocabulary, sides } = parts;
  // As in transformers, a template from elsewhere sees this model's special tokens.
  const specialTokens = { ...definition.specialTokens, ...parts.specialTokens, ...options.specialTokens };
  const template = compileDefinition({ ...definition, specialTokens });
  if (vocabulary.added.some((token) => !token.control && looksLikeMarker(token))) {
    for (const token of turnBoundaries(template, vocabulary.added)) token.control = true;
  }
  for (const text of options.extraControlTokens ?? []) {
    const token = vocabulary.added.find(({ content }) => content === text);
    if (!token)
      throw new ModelError(
        "not-found",
        `extraControlTokens: ${JSON.stringify(text)} is not an added token of ${label}`,
      );
    token.control = true;
  }
  return new PromptTokenizer(vocabulary, template, {
    specialTokens,
    endTokens: parts.endTokens ?? [],
    padsLeft: sides.padding_side === "left",
    cutsLeft: sides.truncation_side === "left",
  });
}
