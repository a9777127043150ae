import type { Guess } from "./drafter.ts";

export const LONGEST_DRAFT = 23;

// Costs are in steps of one token. They are constants and not timings, because a draft's length changes how quantized
// models round, and a seed must give the same reply on a busy machine as on an idle one.
const TOKEN_COST = 0.22;
/** A draft takes slower kernels than a single token, and beside other replies a run of its own. */
const DRAFT_COST = { alone: 0.15, inBatch: 0.9 };

/** Lets drafts into one step for as long as each raises the tokens that the step is expected to give for its cost. */
export class DraftBudget {
  readonly #draftCost: number;
  #tokens: number;
  #cost: number;
  #places: number;

  /** Drafts take only the places in a batch that its replies leave free. */
  constructor(replies: number, maxSequences: number) {
    this.#draftCost = replies > 1 ? DRAFT_COST.inBatch : DRAFT_COST.alone;
    this.#tokens = replies;
    this.#cost = 1 + (replies - 1) * TOKEN_COST;
    this.#places = maxSequences - replies;
  }

  /** The first of the guesses, as many as pay best. */
  take(guesses: readonly Guess[]): number[] {
    let [tokens, cost] = [this.#tokens, this.#cost + this.#draftCost];
    let chanceOfAll = 1;
    let length = 0;
    for (const [index, { chance }] of guesses.slice(0, this.#places).entries()) {
      chanceOfAll *= chance;
      tokens += chanceOfAll;
      cost += TOKEN_COST;
      if (tokens / cost > this.#tokens / this.#cost) [this.#tokens, this.#cost, length] = [tokens, cost, index + 1];
    }
    this.#places -= length;
    return guesses.slice(0, length).map(({ token }) => token);
  }
}
