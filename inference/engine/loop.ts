import { GrammarMask } from "../sampling/grammar/grammar-mask.ts";
import { GrammarPool } from "../sampling/grammar/grammar-pool.ts";
import type { Logits } from "../sampling/logits.ts";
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
}

/** A prefix that nobody has used for this long gives its memory back. */
const KEEP_MS = 10 * 60 * 1000;
const SWEEP_MS = 60 * 1000;
/** How long a step waits for masks that are late. Their replies then sit out the steps until they come. */
const MASK_GRACE_MS = 3;

class Reply extends Sequence {
  readonly id: number;
  readonly job: Job;
  readonly mask: GrammarMask | undefined;
  readonly sampler: Sampler;

  constructor(id: number, job: Job, mask: GrammarMask | undefined) {
    super(job.prompt);
    this.id = id;
    this.job = job;
    this.mask = mask;
    this.sampler = new Sampler(job, mask);
  }
}

function masksOf(step: Work<Reply>[]): Promise<void> | undefined {
  const late = step.flatMap(({ sequence: { mask } }) => (mask && !mask.hasArrived ? [mask.arrival] : []));
  if (!late.length) return undefined;
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, MASK_GRACE_MS);
    Promise.all(late).then(() => resolve(clearTimeout(timer)));
  });
}

function entryOf({ sequence: { tokens, computed, blocks, sampler, remaining }, count }: Work<Reply>): Entry {
  return {
    tokens: tokens.slice(computed, computed + count),
    past: computed,
    blocks: blocks.map(({ id }) => id),
    candidates: count === remaining ? sampler.candidates : 1,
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
  /** The logits of replies whose next token is still to be picked. */
  readonly #computed = new Map<Reply, Logits>();
  /** They leave between steps, since a step in progress writes to their blocks. */
  #cancelled: number[] = [];
  #isRunning = false;

  constructor(runner: Runner, listener: LoopListener) {
    this.#runner = runner;
    this.#listener = listener;
    this.#cache = new PrefixCache(runner);
    this.#scheduler = new Scheduler(this.#cache, runner);
    setInterval(() => this.#isRunning || this.#expire(), SWEEP_MS).unref();
  }

  start(id: number, { constraint, ...job }: Job): void {
    const mask = constraint && new GrammarMask(this.#grammars.start(id, constraint));
    const reply = new Reply(id, job, mask);
    this.#replies.set(id, reply);
    // While its grammar compiles, a reply would only keep others from the batch and the cache.
    if (mask) mask.arrival.then(() => this.#schedule(reply));
    else this.#schedule(reply);
  }

  cancel(id: number): void {
    if (!this.#replies.has(id)) return;
    this.#cancelled.push(id);
    this.#wake();
  }

  #schedule(reply: Reply): void {
    if (!this.#replies.has(reply.id)) return;
    const failure = reply.mask?.failure;
    if (failure) {
      this.#listener.onStep([[reply.id, failure]]);
      this.#cancelled.push(reply.id);
    } else this.#scheduler.add(reply);
    this.#wake();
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
      const reports = [...this.#computed].flatMap(([reply, logits]) =>
        this.#advance(reply, logits).map((event): Report => [reply.id, event]),
      );
      if (reports.length) this.#listener.onStep(reports);
      for (const id of this.#cancelled.splice(0)) this.#end(id);
      this.#expire();
      const step = this.#scheduler.nextStep();
      if (!step.length) break;
      const logits = await this.#runner.run(step.map(entryOf));
      for (const [index, { sequence: reply, count }] of step.entries()) {
        this.#cache.commit(reply, count);
        if (!reply.remaining) this.#computed.set(reply, logits[index]);
      }
      await masksOf(step);
    }
    this.#isRunning = false;
  }

  #advance(reply: Reply, logits: Logits): Report[1][] {
    const { id, mask, job } = reply;
    if (mask && !mask.hasArrived) return [];
    this.#computed.delete(reply);
    const { prompt, endTokens, limit } = job;
    const events: Report[1][] =
      reply.tokens.length === prompt.length ? [{ cachedTokens: reply.cachedTokens ?? 0 }] : [];
    try {
      const generated = reply.sampler.pick(logits);
      events.push(generated);
      const length = reply.tokens.push(generated.token) - prompt.length;
      if (length < limit && !endTokens.includes(generated.token)) {
        mask?.expect(this.#grammars.advance(id, generated.token));
        mask?.arrival.then(() => this.#wake());
        return events;
      }
      events.push("done");
    } catch (error) {
      events.push(error as Error);
    }
    this.#end(id);
    return events;
  }

  #end(id: number): void {
    const reply = this.#replies.get(id);
    if (!reply) return;
    this.#scheduler.remove(reply);
    this.#computed.delete(reply);
    if (reply.mask) this.#grammars.finish(id);
    this.#replies.delete(id);
  }
}
