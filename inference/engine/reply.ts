import type { GrammarMask } from "../sampling/grammar/grammar-mask.ts";
import type { Logits } from "../sampling/logits.ts";
import { Sampler } from "../sampling/sampler.ts";
import { LONGEST_DRAFT } from "./draft-budget.ts";
import { Drafter, type Guess } from "./drafter.ts";
import type { Job, Picked } from "./job.ts";
import { Sequence } from "./sequence.ts";
import type { SequenceImages } from "./sequence-images.ts";

/** The tokens that one step has given a reply, and what has ended the reply, if anything has. */
export interface Picks {
  tokens: Picked[];
  /** What may follow them. */
  guesses?: Guess[];
  end?: "done" | Error;
}

/** A job in progress: its sequence, and all that decides its next tokens. */
export class Reply extends Sequence {
  readonly id: number;
  readonly job: Job;
  readonly mask: GrammarMask | undefined;
  readonly sampler: Sampler;
  /** A reply that loses its blocks meanwhile gets the same logits again, and must not pick twice. */
  isPicking = false;
  /** Aborted when the reply ends, which stops the work on its images. */
  readonly ending = new AbortController();
  readonly #drafter: Drafter | undefined;
  /** How many more tokens the limit allows. */
  #left: number;

  constructor(id: number, job: Job, mask: GrammarMask | undefined, mayDraft: boolean, images?: SequenceImages) {
    super(job.prompt, job.endTokens, job.cacheSalt, images);
    this.id = id;
    this.job = job;
    this.mask = mask;
    this.sampler = new Sampler(job, mask);
    this.#drafter = mayDraft && job.speculate ? new Drafter(job.prompt, job.endTokens) : undefined;
    this.#left = job.limit;
  }

  /**
   * Draws from each row as if there were no draft, and goes on to the next for as long as the draw is the draft's token.
   * The sequence stays as it is, since another step may be running when a grammar answers.
   */
  async pick(rows: readonly Logits[], draft: readonly number[]): Promise<Picks> {
    const tokens: Picked[] = [];
    try {
      for (let place = 0; ; place++) {
        const propose = (): Picked => this.sampler.propose(rows[place]);
        const picked: Picked = this.mask ? await this.mask.choose(propose) : propose();
        const { token } = picked;
        if (place === 0 && draft.length) picked.drafted = draft.length;
        if (token === draft[place]) picked.isAccepted = true;
        tokens.push(picked);
        if (--this.#left <= 0 || this.job.endTokens.includes(token)) return { tokens, end: "done" };
        this.sampler.accept(token);
        this.#drafter?.accept(token);
        // The grammar's thread is asked for guesses first, so that it works out the mask while the next step runs.
        const guessing = picked.isAccepted ? undefined : this.#guessAfter(token);
        this.mask?.advance(token);
        if (guessing) return { tokens, guesses: await guessing };
      }
    } catch (error) {
      return { tokens, end: error as Error };
    }
  }

  async #guessAfter(token: number): Promise<Guess[]> {
    const drafter = this.#drafter;
    if (!drafter) return [];
    // A step gives one token more than its draft has.
    const most = Math.min(LONGEST_DRAFT, this.#left - 1);
    const found = drafter.lookUp(most);
    const { tokens, forced } = (await this.mask?.draft({ token, found, most })) ?? { tokens: found };
    return drafter.weigh(tokens, forced);
  }
}
