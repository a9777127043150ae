import type { Generated, ScoredToken } from "../sampling/logprobs.ts";
import type { Vocabulary } from "../tokenizer/vocabulary.ts";

interface Scored {
  id: number;
  /** A token that is part of a character has U+FFFD here. `bytes` is always exact. */
  token: string;
  logprob: number;
  bytes: number[];
}

/** A token of a reply, in OpenAI's shape. */
export interface TokenLogprob extends Scored {
  top_logprobs: Scored[];
}

export function describeLogprobs(vocabulary: Vocabulary, { token, logprobs }: Generated): TokenLogprob[] {
  const describe = ({ token: id, logprob }: ScoredToken): Scored => {
    const bytes = vocabulary.bytesOf(id);
    return { id, token: new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes), logprob, bytes: [...bytes] };
  };
  if (!logprobs) return [];
  return [{ ...describe({ token, logprob: logprobs.logprob }), top_logprobs: logprobs.top.map(describe) }];
}
