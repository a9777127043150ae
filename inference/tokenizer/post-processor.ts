/** The `post_processor` of a tokenizer.json, as far as it adds tokens to one text. */
export interface PostProcessor {
  processors?: PostProcessor[];
  single?: { SpecialToken?: { id: string } }[];
  special_tokens?: Record<string, { ids: number[] }>;
  cls?: [string, number];
  sep?: [string, number];
}

/** Puts the tokens around plain text that `add_special_tokens` asks for. A chat's template writes its own. */
export function withSpecialTokens(ids: number[], processor: PostProcessor | undefined): number[] {
  const { processors, single, special_tokens: tokens, cls, sep } = processor ?? {};
  if (processors) return processors.reduce((inner, step) => withSpecialTokens(inner, step), ids);
  if (single) return single.flatMap(({ SpecialToken: token }) => (token ? (tokens?.[token.id].ids ?? []) : ids));
  return cls && sep ? [cls[1], ...ids, sep[1]] : ids;
}
