import type { Config } from "../../sources/json.ts";

/** The `post_processor` of a tokenizer.json, as far as it adds tokens to one text. */
export interface PostProcessor {
  processors?: PostProcessor[];
  single?: { SpecialToken?: { id: string } }[];
  special_tokens?: Record<string, { ids: number[] }>;
  cls?: [string, number];
  sep?: [string, number];
}

export function postProcessorIn(tokenizerJson: Config): PostProcessor {
  return tokenizerJson.post_processor ?? {};
}

/** Whether a template processor puts a special token before any text. */
export function prependsToken({ single, processors }: PostProcessor): boolean {
  return !!(single?.[0]?.SpecialToken || processors?.some(prependsToken));
}

/** Puts the tokens around plain text that `add_special_tokens` asks for. A chat's template writes its own. */
export function withSpecialTokens(ids: number[], processor: PostProcessor): number[] {
  const { processors, single, special_tokens: tokens, cls, sep } = processor;
  if (processors) return processors.reduce((inner, step) => withSpecialTokens(inner, step), ids);
  if (single) return single.flatMap(({ SpecialToken: token }) => (token ? (tokens?.[token.id].ids ?? []) : ids));
  return cls && sep ? [cls[1], ...ids, sep[1]] : ids;
}
