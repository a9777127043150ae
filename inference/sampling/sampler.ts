import { createHash, randomUUID } from "node:crypto";
import { distribution, type Sampling, totalWeight } from "./distribution.ts";

/** A function that picks each token of one reply from its logits. */
export function createSampler(
  sampling: Sampling,
  prompt: readonly number[],
  seed: number | string = randomUUID(),
): (logits: Float32Array) => number {
  const seen = new Set(prompt);
  let draws = 0;
  // Math.random takes no seed. A hash of a counter is uniform, and the same on every platform.
  const random = (): number => createHash("sha256").update(`${seed}:${draws++}`).digest().readUIntBE(0, 6) / 2 ** 48;

  return (logits) => {
    const choices = distribution(logits, seen, sampling);
    let remaining = random() * totalWeight(choices);
    let index = 0;
    while (index < choices.tokens.length - 1 && remaining >= choices.weights[index]) {
      remaining -= choices.weights[index++];
    }
    seen.add(choices.tokens[index]);
    return choices.tokens[index];
  };
}
