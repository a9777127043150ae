// What an engine is given and gives. The public types reach this file, so it must not need Node's types.
import type { Sampling } from "../sampling/distribution.ts";

export interface Job {
  prompt: number[];
  sampling: Sampling;
  seed: number | undefined;
  endTokens: number[];
  /** The most tokens to generate. */
  limit: number;
  /** Asks for each token's log probability, and for those of this many of the likeliest. */
  topLogprobs: number | undefined;
}

export interface ScoredToken {
  token: number;
  logprob: number;
}

export interface Generated {
  token: number;
  /** From the model's own logits, before any bias, penalty or temperature. `top` has the likeliest first. */
  logprobs?: { logprob: number; top: ScoredToken[] };
}

/** The count of the prompt's tokens that came from the cache may come before, among or after the tokens. */
export type JobEvent = Generated | { cachedTokens: number };

/** Turns a prompt's ids into a reply's ids, in a child process or on a server. */
export interface Engine {
  /** Ends after an end token, which it gives too, or at the limit. Leaving the loop stops the job. */
  generate(job: Job, signal?: AbortSignal): AsyncIterable<JobEvent>;
  /** Jobs in progress, and later ones, are rejected with "The model has been disposed". */
  dispose(): Promise<void>;
}
