// How large a paged cache is. It is taken once, so it has to fit beside the weights and the work of a step.
import { type CacheCosts, cacheCapacity } from "./resources.ts";
import type { Setup } from "./setup.ts";

/** Of what the weights leave of a card. The rest is for a step's activations, and for the driver. */
const CARD_SHARE = 0.7;
const MOST_TOKENS = 262_144;

export interface PagedCosts extends CacheCosts {
  weightBytes: number;
  /** What a prefill takes besides, for each token of its sequence. */
  stagedBytesPerToken: number;
}

type Limits = Pick<Setup, "cacheBytes" | "cardBytes" | "cacheShare" | "contextLength">;

/** How many tokens and recurrent states the budget holds. */
export function pagedCapacity(
  costs: PagedCosts,
  { cacheBytes, cardBytes, cacheShare = 1, contextLength }: Limits,
): { tokens: number; states: number } {
  const { weightBytes, stagedBytesPerToken: staged } = costs;
  const tokensIn = (bytes: number | undefined): number => cacheCapacity(costs, bytes, false).tokens;
  const perToken = 1 / tokensIn(1);
  const usual =
    cardBytes === undefined
      ? tokensIn(undefined) * perToken
      : Math.min(CARD_SHARE * Math.max(cardBytes - weightBytes, 0), MOST_TOKENS * (perToken + staged));
  const budget = cacheBytes ?? usual * cacheShare;
  // No sequence is longer than the window, or than the cache.
  const longest = Math.min(contextLength, budget / (perToken + staged));
  return cacheCapacity(costs, budget - longest * staged, false);
}
