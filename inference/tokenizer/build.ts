// Puts a tokenizer together from a model's files, once they are read.
import { compileDefinition } from "../../compiler/compile.ts";
import type { Definition } from "../../runtime/chat/template.ts";
import type { Config } from "../../sources/json.ts";
import { ModelError } from "../../workers/model-error.ts";
import type { ProcessorSettings } from "../images/types.ts";
import type { AddedToken } from "./added-tokens.ts";
import { autoTokenizerOf } from "./auto-tokenizer.ts";
import { PromptTokenizer } from "./chat-tokenizer.ts";
import { ControlTokenRules } from "./control-tokens.ts";
import { type Configs, declaredTokensIn, withDeclaredTokens } from "./declared-tokens.ts";
import { PromptGuard } from "./guard.ts";
import { mistypedMarkers } from "./mistyped-markers.ts";
import { readVocabulary, type TokenizerFile } from "./read-vocabulary.ts";
import type { Vocabulary } from "./vocabulary.ts";

export interface BuildOptions {
  /** Variables such as `bos_token` or `pad_token`, in place of the model's own. */
  specialTokens?: Record<string, string>;
  /** More added tokens to guard, such as `<|fim_prefix|>`. No message may write them. */
  extraControlTokens?: readonly string[];
  /** Gives the ids and padding side of transformers' `AutoTokenizer`, where they differ from the file's. */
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
  /** The config's `chat_control_tokens`. */
  chatControlTokens?: string[];
  /** Tokens that look like markers, which a GGUF file types as ordinary ones. */
  ordinaryMarkers?: AddedToken[];
  processor?: ProcessorSettings;
}

function listedSpecialTokens(config: Config): string[] {
  const lists = [config.additional_special_tokens, config.extra_special_tokens].filter(Array.isArray);
  return lists.flat().map((token) => token?.content ?? token);
}

function chatControlTokensIn({ config, label }: Configs): string[] | undefined {
  const listed = config.chat_control_tokens ?? undefined;
  if (listed === undefined || (Array.isArray(listed) && listed.every((text) => typeof text === "string")))
    return listed;
  throw new ModelError("corrupt", `The chat_control_tokens of ${label} must be a list of strings`);
}

export function partsOf(file: TokenizerFile, configs: Configs, options: BuildOptions): Parts {
  const listed = listedSpecialTokens(configs.config);
  const auto = options.autoTokenizer ? autoTokenizerOf(file.contents, configs, listed) : undefined;
  const { specialTokens } = auto ?? configs;
  const special = [...Object.values(specialTokens), ...listed];
  const declared = declaredTokensIn(configs, special);
  let sides = configs.config;
  const vocabulary = readVocabulary(file, special, (definition, ids) => {
    if (!auto) return withDeclaredTokens(definition, declared, special, ids);
    sides = auto.sidesOf(definition);
    return auto.rebuild(definition, declared, ids);
  });
  return { label: configs.label, vocabulary, specialTokens, sides, chatControlTokens: chatControlTokensIn(configs) };
}

export function buildTokenizer(parts: Parts, definition: Definition, options: BuildOptions): PromptTokenizer {
  const { label, vocabulary, sides } = parts;
  // As in transformers, a template from elsewhere sees this model's special tokens.
  const specialTokens = { ...definition.specialTokens, ...parts.specialTokens, ...options.specialTokens };
  const template = compileDefinition({ ...definition, specialTokens });
  for (const token of mistypedMarkers(template, vocabulary, parts.ordinaryMarkers ?? [])) vocabulary.add(token);
  const reserved = options.extraControlTokens;
  const unknown = reserved?.find((text) => !vocabulary.added.some(({ content }) => content === text));
  if (unknown !== undefined)
    throw new ModelError(
      "not-found",
      `extraControlTokens: ${JSON.stringify(unknown)} is not an added token of ${label}`,
    );
  const { processor } = parts;
  const ofImages = processor ? [processor.placeholder, processor.imageToken] : [];
  const lacked = ofImages.find((text) => !vocabulary.added.some(({ content }) => content === text));
  const rules = new ControlTokenRules(template, vocabulary.added, {
    listed: parts.chatControlTokens,
    reserved: [...(reserved ?? []), ...ofImages],
  });
  return new PromptTokenizer(vocabulary, template, new PromptGuard(template, rules), {
    specialTokens,
    endTokens: parts.endTokens ?? [],
    padsLeft: sides.padding_side === "left",
    cutsLeft: sides.truncation_side === "left",
    processor: processor && lacked ? { ...processor, refusal: `${label} has no added token ${lacked}` } : processor,
  });
}
