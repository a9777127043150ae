import { ModelError } from "../../workers/model-error.ts";
import type { BanningJob } from "./bans.ts";
import { kthLargest, massCutoff } from "./cutoffs.ts";

export interface Sampling {
  temperature: number;
  topK: number;
  topP: number;
  minP: number;
  repetitionPenalty: number;
  frequencyPenalty: number;
  presencePenalty: number;
  /** By token id. */
  logitBias: Record<number, number>;
}

/** The part of a job that decides how its tokens are drawn. */
export interface SamplingJob extends BanningJob {
  sampling: Sampling;
  seed: number | undefined;
  /** Asks for each token's log probability, and for those of this many of the likeliest. */
  topLogprobs: number | undefined;
}

/** The tokens that may come next, by rising id. Their probabilities are in proportion to their weights. */
export interface Distribution {
  tokens: number[];
  weights: number[];
}

export function totalWeight({ weights }: Distribution): number {
  return weights.reduce((sum, weight) => sum + weight, 0);
}

export function likeliest(scores: Float32Array): number {
  let best = 0;
  let peak = scores[0];
  for (let token = 1; token < scores.length; token++) {
    if (scores[token] > peak) {
      best = token;
      peak = scores[token];
    }
  }
  if (Number.isFinite(peak)) return best;
  throw new ModelError(
    "corrupt",
    `The model's logits are ${peak}. Its weights are damaged, or overflow at this dtype.`,
  );
}

function keep({ tokens, weights }: Distribution, accepts: (weight: number) => boolean): Distribution {
  const kept: Distribution = { tokens: [], weights: [] };
  for (let i = 0; i < tokens.length; i++) {
    if (!accepts(weights[i])) continue;
    kept.tokens.push(tokens[i]);
    kept.weights.push(weights[i]);
  }
  return kept;
}

function nucleus(all: Distribution, topP: number): Distribution {
  const cutoff = massCutoff(all.weights, topP * totalWeight(all));
  return keep(all, (weight) => weight > cutoff.weight || (weight === cutoff.weight && cutoff.ties-- > 0));
}

/** transformers' logits warpers, in its order: temperature, top-k, top-p, min-p. */
export function distribution(scores: Float32Array, { temperature, topK, topP, minP }: Sampling): Distribution {
  const best = likeliest(scores);
  if (temperature === 0) return { tokens: [best], weights: [1] };

  const kth = topK > 0 && topK < scores.length ? kthLargest(scores, topK) : Number.NEGATIVE_INFINITY;
  // A mask may leave fewer than k tokens.
  const floor = Math.max(kth, -Number.MAX_VALUE);
  const top: Distribution = { tokens: [], weights: [] };
  for (let token = 0; token < scores.length; token++) {
    if (!(scores[token] >= floor)) continue;
    top.tokens.push(token);
    // The likeliest token weighs 1, which is what min-p compares with.
    top.weights.push(Math.exp((scores[token] - scores[best]) / temperature));
  }
  const likely = topP < 1 ? nucleus(top, topP) : top;
  return minP > 0 ? keep(likely, (weight) => weight >= minP) : likely;
}
