import { ModelError } from "../../../workers/model-error.ts";
import type { Generated } from "../logprobs.ts";
import type { TokenMask } from "../sampler.ts";
import type { Constraint } from "./constraint.ts";
import type { DraftRequest, GrammarDraft } from "./grammar-draft.ts";
import type { GrammarPool } from "./grammar-pool.ts";
import type { Allowed } from "./xgrammar.ts";

const BANNED = Number.NEGATIVE_INFINITY;

/** Ids past the last bit are those by which a model's output is padded. */
export function applyMask(allowed: Allowed, scores: Float32Array): void {
  // Most masks allow few tokens, and one fill for a run of empty words is far quicker than one for each.
  let done = 0;
  for (let word = 0; word < allowed.length; word++) {
    if (allowed[word] === 0) continue;
    const start = word * 32;
    if (done < start) scores.fill(BANNED, done, start);
    for (let rest = ~allowed[word]; rest; rest &= rest - 1) scores[start + 31 - Math.clz32(rest & -rest)] = BANNED;
    done = start + 32;
  }
  scores.fill(BANNED, done);
  if (scores.some((score) => score !== BANNED)) return;
  const cause = allowed.some(Boolean)
    ? "a penalty has ruled out each one that fits. Lower repetitionPenalty."
    : "the vocabulary has none that fits. Change the schema.";
  throw new ModelError("unsupported", `No token can go on with the constrained reply: ${cause}`);
}

/** One reply's place in its grammar. Each mask is worked out in another thread, while the model computes. */
export class GrammarMask implements TokenMask {
  readonly #pool: GrammarPool;
  readonly #reply: number;
  readonly #hasExactTag: boolean;
  #next: Promise<Allowed>;
  #allowed: Allowed = new Int32Array();
  #isFinished = false;

  constructor(pool: GrammarPool, reply: number, constraint: Constraint, salt?: string, isSeeded?: boolean) {
    this.#pool = pool;
    this.#reply = reply;
    this.#hasExactTag = constraint.exactTag !== undefined;
    this.#next = pool.start(reply, constraint, salt, isSeeded);
  }

  /** Rejects if the grammar can't be compiled. */
  async compiled(): Promise<void> {
    await this.#next;
  }

  applyTo(scores: Float32Array): void {
    applyMask(this.#allowed, scores);
  }

  /** Calls `propose`, which applies this mask, until the grammar takes its token. */
  async choose(propose: () => Generated): Promise<Generated> {
    this.#allowed = await this.#next;
    const isLoose = this.#hasExactTag || !this.#pool.isCompiled(this.#reply);
    for (;;) {
      const generated = propose();
      const narrower = isLoose && !this.#isFinished && (await this.#pool.check(this.#reply, generated.token));
      if (!narrower) return generated;
      this.#allowed = narrower;
    }
  }

  /** To be called before `advance` is given the request's token. */
  async draft(request: DraftRequest): Promise<GrammarDraft> {
    return this.#isFinished ? { tokens: [], forced: [] } : this.#pool.draft(this.#reply, request);
  }

  advance(token: number): void {
    if (this.#isFinished) return;
    this.#next = this.#pool.advance(this.#reply, token);
    // `choose` reports a failure, but the reply may end before it is called.
    this.#next.catch(() => {});
  }

  finish(): void {
    this.#isFinished = true;
    this.#pool.finish(this.#reply);
  }
}
