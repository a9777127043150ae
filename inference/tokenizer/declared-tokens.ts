// The added tokens that a model's configs declare, beside those of its tokenizer.json.
import { markersIn } from "../../chat/probe/markers.ts";
import { labelOf } from "../../sources/files.ts";
import { type Config, isObject } from "../../sources/json.ts";
import { TOKENIZER_CONFIG } from "../../sources/model-templates.ts";
import { ModelError } from "../../workers/model-error.ts";
import type { AddedToken } from "./added-tokens.ts";

/** The small files beside a tokenizer.json. */
export interface Configs {
  /** What messages call their folder. */
  label: string;
  /** tokenizer_config.json */
  config: Config;
  /** Those that the configs name. */
  specialTokens: Record<string, string>;
  /** added_tokens.json */
  addedTokens?: Config;
  /** config.json, which only `autoTokenizer` reads. */
  model?: Config;
}

export type DeclaredToken = Omit<AddedToken, "control">;

/** A tokenizer.json's model, without added tokens. */
export interface ModelIds {
  size: number;
  get(token: string): number | undefined;
}

/** No vocabulary comes near, and tables are as long as the highest id. */
const MAX_ID = 2 ** 24;

export function tokenWith(id: number, content: string, flags: Config): DeclaredToken {
  const { special = false, normalized = !special, single_word, lstrip, rstrip } = flags;
  return {
    id,
    content,
    special: !!special,
    normalized: !!normalized,
    single_word: !!single_word,
    lstrip: !!lstrip,
    rstrip: !!rstrip,
  };
}

/** Those of `added_tokens_decoder`, or else of the older added_tokens.json, by id. */
export function declaredTokensIn({ config, addedTokens = {}, label }: Configs, special: string[]): DeclaredToken[] {
  const decoder = config.added_tokens_decoder;
  const name = isObject(decoder) ? TOKENIZER_CONFIG : "added_tokens.json";
  const entries = isObject(decoder)
    ? Object.entries(decoder)
    : Object.entries(addedTokens).map(([content, id]) => [id, { content, special: special.includes(content) }]);
  const tokens = entries.map(([id, token]) => {
    const isId = /^\d+$/.test(`${id}`) && Number(id) < MAX_ID;
    if (isId && isObject(token) && typeof token.content === "string")
      return tokenWith(Number(id), token.content, token);
    throw new ModelError(
      "corrupt",
      `${labelOf({ label }, name)}: the added token ${id} needs a token's id and a content`,
    );
  });
  return tokens.filter(({ content }) => content).sort((a, b) => a.id - b.id);
}

/**
 * Adds to a tokenizer.json the declared and special tokens that it lacks. One that the vocabulary lacks too keeps its
 * declared id, which is the one that the model knows: InternLM2 gives its turn markers the ids of unused tokens.
 */
export function withDeclaredTokens(
  definition: Config,
  declared: DeclaredToken[],
  special: string[],
  ids: ModelIds,
): Config {
  const own = (definition.added_tokens ?? []) as DeclaredToken[];
  const tokens = new Map(own.map((token) => [token.content, token]));
  for (const token of declared) {
    if (!tokens.has(token.content)) tokens.set(token.content, { ...token, id: ids.get(token.content) ?? token.id });
  }
  // A `pad_token` such as "!" stays plain text.
  for (const content of special.filter((text) => markersIn(`${text}`)[0] === text)) {
    const id = tokens.has(content) ? undefined : ids.get(content);
    if (id !== undefined) tokens.set(content, tokenWith(id, content, { special: true }));
  }
  return { ...definition, added_tokens: [...tokens.values()] };
}
