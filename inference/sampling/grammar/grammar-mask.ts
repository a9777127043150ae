import { ModelError } from "../../../sources/model-error.ts";
import type { TokenMask } from "../sampler.ts";
import type { Allowed } from "./xgrammar.ts";

const BANNED = Number.NEGATIVE_INFINITY;

/** Ids past the last bit are those by which a model's output is padded. */
export function applyMask(allowed: Allowed, scores: Float32Array): void {
  for (let word = 0; word < allowed.length; word++) {
    const start = word * 32;
    if (allowed[word] === 0) scores.fill(BANNED, start, start + 32);
    else for (let rest = ~allowed[word]; rest; rest &= rest - 1) scores[start + 31 - Math.clz32(rest & -rest)] = BANNED;
  }
  scores.fill(BANNED, allowed.length * 32);
  if (scores.some((score) => score !== BANNED)) return;
  const cause = allowed.some(Boolean)
    ? "a penalty has ruled out each one that fits. Lower repetitionPenalty."
    : "the vocabulary has none that fits. Change the schema.";
  throw new ModelError("unsupported", `No token can go on with the constrained reply: ${cause}`);
}

/** One reply's place in its grammar. Each mask is worked out elsewhere, and arrives when it is done. */
export class GrammarMask implements TokenMask {
  /** Settles once `applyTo` can be called, which throws if the grammar has failed. */
  arrival: Promise<void>;
  #next: Allowed | Error | undefined;

  constructor(first: Promise<Allowed>) {
    this.arrival = this.#receive(first);
  }

  get hasArrived(): boolean {
    return this.#next !== undefined;
  }

  get failure(): Error | undefined {
    return this.#next instanceof Error ? this.#next : undefined;
  }

  expect(next: Promise<Allowed>): void {
    this.#next = undefined;
    this.arrival = this.#receive(next);
  }

  applyTo(scores: Float32Array): void {
    if (this.failure) throw this.failure;
    applyMask(this.#next as Allowed, scores);
  }

  async #receive(next: Promise<Allowed>): Promise<void> {
    this.#next = await next.catch((error: Error) => error);
  }
}
