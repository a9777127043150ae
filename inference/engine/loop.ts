import { badRequest } from "../../runtime/chat/request.ts";
import { nextTurn } from "../../workers/next-turn.ts";
import type { ImageEncoder } from "../images/types.ts";
import { GrammarMask } from "../sampling/grammar/grammar-mask.ts";
import { GrammarPool } from "../sampling/grammar/grammar-pool.ts";
import type { Logits } from "../sampling/logits.ts";
import type { Job, JobEvent } from "./job.ts";
import { PrefixCache } from "./prefix-cache.ts";
import { type Picks, Reply } from "./reply.ts";
import type { Entry, Runner } from "./runners/runner.ts";
import { Scheduler, type Work } from "./scheduler.ts";
import { SequenceImages } from "./sequence-images.ts";

/** What a step has to say of a job. After "done" or an error there is no more. */
export type Report = [jobId: number, event: JobEvent | "done" | Error];

export interface LoopListener {
  onStep(reports: Report[]): void;
  /** The runner has thrown, and its cache can't be trusted. */
  onFault(error: Error): void;
  /** Lets commands in between steps, where running one never gives the thread up. */
  pause?(): Promise<void>;
}

/** A prefix that nobody has used for this long gives its memory back. */
const KEEP_MS = 10 * 60 * 1000;
const SWEEP_MS = 60 * 1000;
/** How long a step waits for grammars that are late. Their replies then sit out the steps until they have a token. */
const PICK_GRACE_MS = 10;

/** A timer comes before the messages that arrived while this thread was busy, so those get one more turn. */
function withinGrace(picks: Promise<void>[]): Promise<void> {
  return new Promise((resolve) => {
    const timer = setTimeout(() => resolve(nextTurn()), PICK_GRACE_MS);
    Promise.all(picks).then(() => resolve(clearTimeout(timer)));
  });
}

function entryOf({ sequence, count }: Work<Reply>): Entry {
  const { tokens, computed, blocks, state, sampler, remaining, isLong, draft, images } = sequence;
  return {
    tokens: [...tokens.slice(computed, computed + count), ...draft],
    drafted: draft.length,
    past: computed,
    blocks: blocks.map(({ id }) => id),
    state,
    candidates: count === remaining ? sampler.candidates : 1,
    isLong,
    ...images?.describe(computed, count + draft.length),
  };
}

/** Runs steps for as long as there are jobs: schedules, computes and samples. */
export class EngineLoop {
  readonly #runner: Runner;
  readonly #listener: LoopListener;
  readonly #encoder: ImageEncoder | undefined;
  readonly #cache: PrefixCache;
  readonly #scheduler: Scheduler<Reply>;
  readonly #grammars = new GrammarPool();
  readonly #replies = new Map<number, Reply>();
  /** The next tokens of each reply that has some, or why it can't. */
  readonly #picked = new Map<Reply, Picks>();
  /** They leave between steps, since a step in progress writes to their blocks. */
  #cancelled: number[] = [];
  #isRunning = false;

  constructor(runner: Runner, listener: LoopListener, encoder?: ImageEncoder) {
    this.#runner = runner;
    this.#listener = listener;
    this.#encoder = encoder;
    this.#cache = new PrefixCache(runner);
    this.#scheduler = new Scheduler(this.#cache, runner);
    setInterval(() => this.#isRunning || this.#expire(), SWEEP_MS).unref?.();
  }

  start(id: number, { constraint, ...job }: Job): void {
    const isSeeded = job.seed !== undefined && job.sampling.temperature > 0;
    const mask = constraint && new GrammarMask(this.#grammars, id, constraint, job.cacheSalt, isSeeded);
    const { takesDrafts, imageSupport } = this.#runner;
    const images = job.images?.length && imageSupport ? new SequenceImages(job.images, imageSupport) : undefined;
    const reply = new Reply(id, job, mask, takesDrafts === true, images);
    this.#replies.set(id, reply);
    // While its grammar compiles or its images are encoded, a reply would only keep others from the batch and the cache.
    if (!mask && !job.images?.length) this.#schedule(reply);
    else
      Promise.all([mask?.compiled(), this.#encodeImages(reply)]).then(
        () => this.#schedule(reply),
        (error: Error) => this.#settle(reply, { tokens: [], end: error }),
      );
  }

  cancel(id: number): void {
    if (!this.#replies.has(id)) return;
    this.#cancelled.push(id);
    this.#wake();
  }

  async #encodeImages({ job, images, salt, ending }: Reply): Promise<void> {
    if (!job.images?.length) return;
    if (!images || !this.#encoder) badRequest(`${job.images[0].field}: this model takes no images`);
    await images.encode(this.#encoder, salt, ending.signal);
  }

  #schedule(reply: Reply): void {
    if (!this.#replies.has(reply.id)) return;
    this.#scheduler.add(reply);
    this.#wake();
  }

  #settle(reply: Reply, picks: Picks): void {
    if (!this.#replies.has(reply.id)) return;
    this.#picked.set(reply, picks);
    this.#wake();
  }

  async #pick(reply: Reply, rows: Logits[]): Promise<void> {
    reply.isPicking = true;
    this.#settle(reply, await reply.pick(rows, reply.draft));
  }

  #wake(): void {
    if (!this.#isRunning) this.#run().catch((error: Error) => this.#listener.onFault(error));
  }

  #expire(): void {
    this.#cache.expire(KEEP_MS);
    this.#grammars.expire(KEEP_MS);
  }

  async #run(): Promise<void> {
    this.#isRunning = true;
    for (;;) {
      const reports = [...this.#picked].flatMap(([reply, picked]) =>
        this.#advance(reply, picked).map((event): Report => [reply.id, event]),
      );
      if (reports.length) this.#listener.onStep(reports);
      for (const id of this.#cancelled.splice(0)) this.#end(id);
      this.#expire();
      const step = this.#scheduler.nextStep();
      if (!step.length) break;
      const logits = await this.#runner.run(step.map(entryOf));
      const picks = step.flatMap(({ sequence: reply, count }) => {
        const rows = logits.splice(0, 1 + reply.draft.length);
        this.#cache.commit(reply, count);
        return reply.remaining || reply.isPicking ? [] : [this.#pick(reply, rows)];
      });
      await (step.some(({ sequence }) => sequence.mask) ? withinGrace(picks) : Promise.all(picks));
      await this.#listener.pause?.();
    }
    this.#isRunning = false;
  }

  #advance(reply: Reply, { tokens, guesses = [], end }: Picks): Report[1][] {
    const isFirst = tokens.length > 0 && reply.tokens.length === reply.job.prompt.length;
    const events = isFirst ? [{ cachedTokens: reply.cachedTokens ?? 0 }, ...tokens] : tokens;
    this.#picked.delete(reply);
    reply.isPicking = false;
    reply.tokens.push(...tokens.map(({ token }) => token));
    if (reply.draft.length) this.#cache.commit(reply, tokens.filter(({ isAccepted }) => isAccepted).length);
    reply.draft = [];
    reply.guesses = guesses;
    if (end) this.#end(reply.id);
    return end ? [...events, end] : events;
  }

  #end(id: number): void {
    const reply = this.#replies.get(id);
    if (!reply) return;
    this.#scheduler.remove(reply);
    this.#picked.delete(reply);
    reply.mask?.finish();
    if (reply.images) reply.ending.abort();
    this.#replies.delete(id);
  }
}
