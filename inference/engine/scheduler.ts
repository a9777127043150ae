import { commonLength } from "../../runtime/common-length.ts";
import { DraftBudget } from "./draft-budget.ts";
import type { PrefixCache } from "./prefix-cache.ts";
import type { BatchLimits } from "./runners/runner.ts";
import type { Sequence } from "./sequence.ts";

/** The next `count` tokens of a sequence are to be computed, and then its draft. */
export interface Work<S> {
  sequence: S;
  count: number;
}

/** While replies are flowing, a step takes fewer tokens of prompts, so that they pause for less. */
const besideReplies = (chunkSize: number): number => Math.max(Math.floor(chunkSize / 8), Math.min(chunkSize, 64));

/** Continuous batching: chooses the tokens of each step. Sequences join and leave between steps. */
export class Scheduler<S extends Sequence> {
  readonly #cache: PrefixCache;
  readonly #limits: BatchLimits;
  /** Both are oldest first. A running sequence holds blocks for all its tokens. */
  #waiting: S[] = [];
  #running: S[] = [];
  #steps = 0;

  constructor(cache: PrefixCache, limits: BatchLimits) {
    this.#cache = cache;
    this.#limits = limits;
  }

  add(sequence: S): void {
    this.#waiting.push(sequence);
  }

  remove(sequence: S): void {
    this.#waiting = this.#waiting.filter((other) => other !== sequence);
    this.#running = this.#running.filter((other) => other !== sequence);
    this.#cache.release(sequence);
  }

  /** Empty only when no running sequence has a token to compute. */
  nextStep(): Work<S>[] {
    for (const sequence of this.#running.toReversed()) if (this.#cache.isOutgrown(sequence)) this.#putBack(sequence);
    this.#makeRoom();
    this.#admit();
    const step = this.#running.filter(({ remaining }) => remaining === 1).map((sequence) => ({ sequence, count: 1 }));
    this.#addDrafts(step.map(({ sequence }) => sequence));
    const prefilling = this.#running.filter(({ remaining }) => remaining > 1);
    // The oldest and the shortest lead in turn, so a short prompt passes a long one but can't starve it.
    if (this.#steps++ % 2) prefilling.sort((one, other) => one.remaining - other.remaining);
    let budget = step.length ? besideReplies(this.#limits.chunkSize) : this.#limits.chunkSize;
    for (const sequence of prefilling) {
      const allowed = Math.min(sequence.stride, Math.max(budget, 0));
      const count = sequence.images?.fit(sequence.computed, allowed) ?? allowed;
      if (count) step.push({ sequence, count });
      budget -= count;
    }
    return step;
  }

  #addDrafts(decoding: S[]): void {
    const budget = new DraftBudget(decoding.length, this.#limits.maxSequences);
    for (const sequence of decoding) {
      // Guesses serve one step, so a sequence that computes its last token again while its grammar is busy has none.
      sequence.draft = budget.take(sequence.guesses.splice(0).slice(0, this.#cache.roomForDraft(sequence)));
      this.#cache.reserve(sequence, false);
    }
  }

  /** When a reply can't grow, the youngest sequence goes back to waiting, and computes again what is then evicted. */
  #makeRoom(): void {
    for (let index = 0; index < this.#running.length; ) {
      if (this.#cache.reserve(this.#running[index], this.#running.length === 1)) index++;
      else this.#putBack(this.#running[this.#running.length - 1]);
    }
  }

  #putBack(sequence: S): void {
    this.remove(sequence);
    this.#waiting.unshift(sequence);
  }

  #admit(): void {
    for (const sequence of [...this.#waiting]) {
      if (this.#running.length >= this.#limits.maxSequences) return;
      if (this.#running.some((other) => this.#awaitPrefix(other, sequence))) continue;
      // None passes a sequence that lacks room, or small ones could keep a large one waiting for good.
      if (!this.#cache.admit(sequence, this.#running.length === 0)) return;
      sequence.cachedTokens ??= sequence.computed;
      this.#waiting.splice(this.#waiting.indexOf(sequence), 1);
      this.#running.push(sequence);
    }
  }

  /** Whether `waiting` would find more in the cache after `running` has gone on with its prompt. If so, that is kept. */
  #awaitPrefix(running: Sequence, waiting: Sequence): boolean {
    if (running.remaining === 1 || running.salt !== waiting.salt) return false;
    const shared = commonLength(running.keys, waiting.keys, 0, waiting.tokens.length - 1);
    return this.#cache.promise(running, shared);
  }
}
