// What an engine is given and gives. The public types reach this file, so it must not need Node's types.

import type { StructuralTag } from "../../chat/reply/constraints.ts";
import type { PromptImage } from "../images/types.ts";
import type { SamplingJob } from "../sampling/distribution.ts";
import type { Constraint } from "../sampling/grammar/constraint.ts";
import type { Generated } from "../sampling/logprobs.ts";

/** A constraint in two parts, for a server that starts a grammar only after the reasoning. */
export interface SplitConstraint {
  mayReason: boolean;
  /** The text with which the reply would start to reason. Empty if it starts inside reasoning. */
  opener: string;
  closers: string[];
  /** The ids that open reasoning and close it. */
  opening: number[];
  closing: number[];
  /** The grammar of what follows. */
  rest: StructuralTag;
}

export interface Job extends SamplingJob {
  /** The most tokens to generate. */
  limit: number;
  constraint?: Constraint;
  /** In the order of their places. */
  images?: PromptImage[];
  split?: SplitConstraint;
  /** Whether a step may verify a draft. */
  speculate?: boolean;
  /** Nothing that is cached for a job serves one with another salt. */
  cacheSalt?: string;
  /** Whether the tokens must be the model's own sequence, id for id, where others with the same text cost less. */
  needsExactIds?: boolean;
}

export interface Picked extends Generated {
  /** On the first token of a step, the length of the step's draft. */
  drafted?: number;
  /** Whether the draft had this token. */
  isAccepted?: boolean;
  /**
   * Set only for a job that needs exact ids. "model" is a token that the model was given, and that says nothing in the
   * reply. "reader" stands in for an end token that only a server knows.
   */
  onlyFor?: "model" | "reader";
}

/** The count of the prompt's tokens that came from the cache may come before, among or after the tokens. */
export type JobEvent = Picked | { cachedTokens: number };

/** Turns a prompt's ids into a reply's ids, in a child process or on a server. */
export interface Engine {
  /** Set for a server, whose grammars match text. It may know all of the model's end tokens, or only one. */
  readonly serverGrammar?: { knowsEndTokens: boolean };
  /** Ends after an end token, which it gives too, or at the limit. Leaving the loop stops the job. */
  generate(job: Job, signal?: AbortSignal): AsyncIterable<JobEvent>;
  /** Whether it could run a job now. One that has crashed starts again. */
  isUp?(): Promise<boolean>;
  /** Jobs in progress, and later ones, are rejected with "The model has been disposed". */
  dispose(): Promise<void>;
}
