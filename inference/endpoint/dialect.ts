import type { Job, JobEvent } from "../engine/job.ts";
import type { Sampling } from "../sampling/distribution.ts";
import type { Vocabulary } from "../tokenizer/vocabulary.ts";
import type { Client } from "./client.ts";

/** An entry of /v1/models. */
export interface ModelCard {
  id: string;
  owned_by?: string;
  /** vLLM and SGLang. An adapter has none, and names its parent. */
  max_model_len?: number | null;
  parent?: string | null;
  /** llama-server. */
  aliases?: string[];
  meta?: { n_vocab?: number } | null;
}

export interface Served {
  client: Client;
  card: ModelCard;
  vocabulary: Vocabulary;
  /** Whether the jobs so far, counting those with no salt, have had more than one salt. */
  hasSeveralSalts?: boolean;
}

/** "length" if the server has no room for more, and "paused" if the reply can go on in another request. */
export type Outcome = "length" | "paused";

/** How to talk to one kind of server. */
export interface Dialect {
  /** The field of /detokenize's answer that holds the text. */
  textField: string;
  /** Whether its grammars stop at every end token of a model, and take none of them for text. */
  knowsEndTokens: boolean;
  /** Whether it can be run so that a grammar starts only after the reasoning. */
  mayHoldGrammarsBack?: boolean;
  /** Whether the server is known to keep the prefixes of different salts apart. */
  heedsSalt(served: Served, signal: AbortSignal): boolean | Promise<boolean>;
  /** For a server whose model cards don't tell. */
  contextLength?(served: Served, signal: AbortSignal): Promise<number | undefined>;
  /** The caller leaves the loop at an end token or the limit. `job.limit` is finite and no less than `job.minNewTokens`, and `job.seed` fits 31 bits. */
  generate(served: Served, job: Job, signal: AbortSignal): AsyncGenerator<JobEvent, Outcome>;
}

/** The sampling options, under the names that vLLM and SGLang share. */
export function samplingFields(sampling: Sampling): object {
  return {
    temperature: sampling.temperature,
    top_k: sampling.topK,
    top_p: sampling.topP,
    min_p: sampling.minP,
    repetition_penalty: sampling.repetitionPenalty,
    frequency_penalty: sampling.frequencyPenalty,
    presence_penalty: sampling.presencePenalty,
    logit_bias: Object.keys(sampling.logitBias).length ? sampling.logitBias : undefined,
  };
}
