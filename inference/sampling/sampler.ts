import { sha256 } from "@noble/hashes/sha2.js";
import { utf8 } from "../tokenizer/utf8.ts";
import { Bans } from "./bans.ts";
import type { SamplingJob } from "./distribution.ts";
import { type Distribution, distribution, type Sampling, totalWeight } from "./distribution.ts";
import type { Logits } from "./logits.ts";
import type { Generated } from "./logprobs.ts";
import { logprobsOf } from "./logprobs.ts";
import { Penalties } from "./penalties.ts";

/** A constraint on what may come next. */
export interface TokenMask {
  /** Sets the score of each token that may not come to minus infinity. */
  applyTo(scores: Float32Array): void;
}

/** Picks each token of one reply from its logits. */
export class Sampler {
  /** How many of the highest logits decide each pick. */
  readonly candidates: number;
  readonly #sampling: Sampling;
  readonly #topLogprobs: number | undefined;
  readonly #penalties: Penalties | undefined;
  readonly #bans: Bans | undefined;
  readonly #adjustments: TokenMask[];
  readonly #seed: number | string;
  #draws = 0;

  constructor(job: SamplingJob, mask?: TokenMask) {
    const { sampling, prompt, seed, topLogprobs } = job;
    const penalties = new Penalties(sampling, prompt);
    this.#sampling = sampling;
    this.#topLogprobs = topLogprobs;
    this.#penalties = penalties.changeNothing ? undefined : penalties;
    this.#bans = Bans.of(job);
    this.#adjustments = [this.#penalties, mask, this.#bans].filter((adjustment) => adjustment !== undefined);
    this.#seed = seed ?? crypto.getRandomValues(new Uint32Array(4)).join();
    const few = sampling.temperature === 0 ? 1 : sampling.topK;
    const needsAll = !few || this.#adjustments.length > 0 || topLogprobs !== undefined;
    this.candidates = needsAll ? Number.POSITIVE_INFINITY : few;
  }

  /** Draws anew at each call. Only a token given to `accept` becomes part of the reply. */
  propose({ values, tokens }: Logits): Generated {
    // A mask alone may spoil the logits, since that of a second draw bans all that the first did.
    const isReadAgain = this.#penalties || this.#bans || (this.#adjustments.length && this.#topLogprobs !== undefined);
    const scores = isReadAgain ? values.slice() : values;
    for (const adjustment of this.#adjustments) adjustment.applyTo(scores);
    const index = this.#draw(distribution(scores, this.#sampling));
    const token = tokens ? tokens[index] : index;
    if (this.#topLogprobs === undefined) return { token };
    return { token, logprobs: logprobsOf(values, token, this.#topLogprobs) };
  }

  accept(token: number): void {
    this.#penalties?.accept(token);
    this.#bans?.accept(token);
  }

  #draw(choices: Distribution): number {
    const draw = this.#draws++;
    if (choices.tokens.length === 1) return choices.tokens[0];
    // Math.random takes no seed. A hash of a counter is uniform, and the same on every platform.
    const digits = sha256(utf8(`${this.#seed}:${draw}`)).subarray(0, 6);
    const random = digits.reduce((number, byte) => number * 256 + byte, 0) / 2 ** 48;
    let remaining = random * totalWeight(choices);
    let index = 0;
    while (index < choices.tokens.length - 1 && remaining >= choices.weights[index]) {
      remaining -= choices.weights[index++];
    }
    return choices.tokens[index];
  }
}
