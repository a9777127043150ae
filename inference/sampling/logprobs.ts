import { kthLargest } from "./cutoffs.ts";
import { likeliest } from "./distribution.ts";

export interface ScoredToken {
  token: number;
  logprob: number;
}

export interface Generated {
  token: number;
  /** From the model's own logits, before any bias, penalty or temperature. `top` has the likeliest first. */
  logprobs?: { logprob: number; top: ScoredToken[] };
}

/** The log probability of `chosen`, and of the `count` likeliest tokens. */
export function logprobsOf(logits: Float32Array, chosen: number, count: number): Generated["logprobs"] {
  const peak = logits[likeliest(logits)];
  let sum = 0;
  for (let token = 0; token < logits.length; token++) sum += Math.exp(logits[token] - peak);
  const offset = peak + Math.log(sum);
  const floor = count ? kthLargest(logits, count) : Number.POSITIVE_INFINITY;
  const top: ScoredToken[] = [];
  for (let token = 0; token < logits.length; token++) {
    if (logits[token] >= floor) top.push({ token, logprob: logits[token] - offset });
  }
  top.sort((one, other) => other.logprob - one.logprob);
  return { logprob: logits[chosen] - offset, top: top.slice(0, count) };
}
