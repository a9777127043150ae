import type { Sampling } from "./distribution.ts";

const LARGEST_FLOAT = 3.4e38;

/** An extreme penalty makes no score infinite, since that stands for a ban or for damaged weights. */
function penalized(score: number, penalty: number): number {
  if (!Number.isFinite(score)) return score;
  return score < 0 ? Math.max(score * penalty, -LARGEST_FLOAT) : Math.min(score / penalty, LARGEST_FLOAT);
}

/** What one reply's bias and history do to its logits. */
export class Penalties {
  readonly #sampling: Sampling;
  readonly #bias: [token: number, bias: number][];
  /** The tokens of the prompt and of the reply. */
  readonly #seen: Set<number>;
  /** How often the reply has each token. */
  readonly #counts = new Map<number, number>();

  constructor(sampling: Sampling, prompt: readonly number[]) {
    this.#sampling = sampling;
    this.#bias = Object.entries(sampling.logitBias).map(([token, bias]) => [Number(token), bias]);
    this.#seen = new Set(sampling.repetitionPenalty === 1 ? [] : prompt);
  }

  get changeNothing(): boolean {
    const { repetitionPenalty, frequencyPenalty, presencePenalty } = this.#sampling;
    return repetitionPenalty === 1 && !frequencyPenalty && !presencePenalty && !this.#bias.length;
  }

  /** The bias comes before the repetition penalty, as in transformers. The other two are as OpenAI defines them. */
  applyTo(scores: Float32Array): void {
    const { repetitionPenalty: penalty, frequencyPenalty, presencePenalty } = this.#sampling;
    for (const [token, bias] of this.#bias) scores[token] += bias;
    for (const token of this.#seen) scores[token] = penalized(scores[token], penalty);
    for (const [token, count] of this.#counts) scores[token] -= count * frequencyPenalty + presencePenalty;
  }

  accept(token: number): void {
    this.#seen.add(token);
    this.#counts.set(token, (this.#counts.get(token) ?? 0) + 1);
  }
}
