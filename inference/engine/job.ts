// What an engine is given and gives. The public types reach this file, so it must not need Node's types.
import type { StructuralTag } from "../../chat/reply/constraints.ts";
import type { Sampling } from "../sampling/distribution.ts";

/** A vocabulary, as a grammar sees it. */
export interface TokenTable {
  /** Equal for two tables of one model if they are. */
  key: string;
  /** Every token's, in the order of their ids. A token with none is never allowed. */
  bytes: Uint8Array;
  /** By id, where a token's bytes end. */
  ends: Uint32Array;
  /** These are allowed only where the grammar may end. */
  endTokens: number[];
}

export interface Constraint {
  tag: StructuralTag;
  /** Set if `tag` leaves out the lengths of strings, which are slow to compile. Each token must fit this one too. */
  exactTag?: StructuralTag;
  /** A server has its own. */
  tokens?: TokenTable;
  /** It only steadies calls that the model chooses to make, so the reply may do without it if a server refuses it. */
  isOptional?: boolean;
}

export interface Job {
  prompt: number[];
  sampling: Sampling;
  seed: number | undefined;
  endTokens: number[];
  /** The most tokens to generate. */
  limit: number;
  /** Asks for each token's log probability, and for those of this many of the likeliest. */
  topLogprobs: number | undefined;
  constraint?: Constraint;
  /** Nothing that is cached for a job serves one with another salt. */
  cacheSalt?: string;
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
  /** Set for a server, whose grammars match text. It may know all of the model's end tokens, or only one. */
  readonly serverGrammar?: { knowsEndTokens: boolean };
  /** Ends after an end token, which it gives too, or at the limit. Leaving the loop stops the job. */
  generate(job: Job, signal?: AbortSignal): AsyncIterable<JobEvent>;
  /** Jobs in progress, and later ones, are rejected with "The model has been disposed". */
  dispose(): Promise<void>;
}
