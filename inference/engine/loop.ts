import { nextTurn } from "../../workers/next-turn.ts";
import { GrammarMask } from "../sampling/grammar/grammar-mask.ts";
import { GrammarPool } from "../sampling/grammar/grammar-pool.ts";
import type { Logits } from "../sampling/logits.ts";
import type { Generated } from "../sampling/logprobs.ts";
import { Sampler } from "../sampling/sampler.ts";
import type { Job, JobEvent } from "./job.ts";
import { PrefixCache } from "./prefix-cache.ts";
import type { Entry, Runner } from "./runners/runner.ts";
import { Scheduler, type Work } from "./scheduler.ts";
import { Sequence } from "./sequence.ts";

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

class Reply extends Sequence {
  readonly id: number;
  readonly job: Job;
  readonly mask: GrammarMask | undefined;
  readonly sampler: Sampler;
  /** A reply that loses its blocks meanwhile gets the same logits again, and must not pick twice. */
  isPicking = false;

  constructor(id: number, job: Job, mask: GrammarMask | undefined) {
    super(job.prompt, job.endTokens, job.cacheSalt);
    this.id = id;
    this.job = job;
    this.mask = mask;
    this.sampler = new Sampler(job, mask);
  }
}

/** A timer comes before the messages that arrived while this thread was busy, so those get one more turn. */
function withinGrace(picks: Promise<void>[]): Promise<void> {
  return new Promise((resolve) => {
    const timer = setTimeout(() => resolve(nextTurn()), PICK_GRACE_MS);
    Promise.all(picks).then(() => resolve(clearTimeout(timer)));
  });
}

function entryOf({ sequence, count }: Work<Reply>): Entry {
  const { tokens, computed, blocks, state, sampler, remaining, isLong } = sequence;
  return {
    tokens: tokens.slice(computed, computed + count),
    past: computed,
    blocks: blocks.map(({ id }) => id),
    state,
    candidates: count === remaining ? sampler.candidates : 1,
    isLong,
  };
}

/** Runs steps for as long as there are jobs: schedules, computes and samples. */
export class EngineLoop {
  readonly #runner: Runner;
  readonly #listener: LoopListener;
  readonly #cache: PrefixCache;
  readonly #scheduler: Scheduler<Reply>;
  readonly #grammars = new GrammarPool();
  readonly #replies = new Map<number, Reply>();
  /** The next token of each reply that has one, or why it can't. */
  readonly #picked = new Map<Reply, Generated | Error>();
  /** They leave between steps, since a step in progress writes to their blocks. */
  #cancelled: number[] = [];
  #isRunning = false;

  constructor(runner: Runner, listener: LoopListener) {
    this.#runner = runner;
    this.#listener = listener;
    this.#cache = new PrefixCache(runner);
    this.#scheduler = new Scheduler(this.#cache, runner);
    setInterval(() => this.#isRunning || this.#expire(), SWEEP_MS).unref?.();
  }

  start(id: number, { constraint, ...job }: Job): void {
    const mask = constraint && new GrammarMask(this.#grammars, id, constraint, job.cacheSalt);
    const reply = new Reply(id, job, mask);
    this.#replies.set(id, reply);
    // While its grammar compiles, a reply would only keep others from the batch and the cache.
    if (!mask) this.#schedule(reply);
    else
      mask.compiled().then(
        () => this.#schedule(reply),
        (error: Error) => this.#settle(reply, error),
      );
  }

  cancel(id: number): void {
    if (!this.#replies.has(id)) return;
    this.#cancelled.push(id);
    this.#wake();
  }

  #schedule(reply: Reply): void {
    if (!this.#replies.has(reply.id)) return;
    this.#scheduler.add(reply);
    this.#wake();
  }

  #settle(reply: Reply, picked: Generated | Error): void {
    if (!this.#replies.has(reply.id)) return;
    this.#picked.set(reply, picked);
    this.#wake();
  }

  async #pick(reply: Reply, logits: Logits): Promise<void> {
    const propose = (): Generated => reply.sampler.propose(logits);
    reply.isPicking = true;
    try {
      this.#settle(reply, reply.mask ? await reply.mask.choose(propose) : propose());
    } catch (error) {
      this.#settle(reply, error as Error);
    }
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
      const picks = step.flatMap(({ sequence: reply, count }, index) => {
        this.#cache.commit(reply, count);
        return reply.remaining || reply.isPicking ? [] : [this.#pick(reply, logits[index])];
      });
      if (step.some(({ sequence }) => sequence.mask)) await withinGrace(picks);
      await this.#listener.pause?.();
    }
    this.#isRunning = false;
  }

  #advance(reply: Reply, picked: Generated | Error): Report[1][] {
    const { id, mask, sampler, tokens } = reply;
    const { prompt, endTokens, limit } = reply.job;
    this.#picked.delete(reply);
    reply.isPicking = false;
    if (picked instanceof Error) {
      this.#end(id);
      return [picked];
    }
    const events = tokens.length === prompt.length ? [{ cachedTokens: reply.cachedTokens ?? 0 }, picked] : [picked];
    if (tokens.push(picked.token) - prompt.length >= limit || endTokens.includes(picked.token)) {
      this.#end(id);
      return [...events, "done"];
    }
    sampler.accept(picked.token);
    mask?.advance(picked.token);
    return events;
  }

  #end(id: number): void {
    const reply = this.#replies.get(id);
    if (!reply) return;
    this.#scheduler.remove(reply);
    this.#picked.delete(reply);
    reply.mask?.finish();
    this.#replies.delete(id);
  }
}
