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

class Reply extends Sequence {
  readonly id: number;
  readonly job: Job;
  readonly sampler: Sampler;

  constructor(id: number, job: Job) {
    super(job.prompt);
    this.id = id;
    this.job = job;
    this.sampler = new Sampler(job);
  }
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
  readonly #replies = new Map<number, Reply>();
  /** They leave between steps, since a step in progress writes to their blocks. */
  #cancelled: number[] = [];
  #isRunning = false;

  constructor(runner: Runner, listener: LoopListener) {
    this.#runner = runner;
    this.#listener = listener;
    this.#cache = new PrefixCache(runner);
    this.#scheduler = new Scheduler(this.#cache, runner);
    setInterval(() => this.#isRunning || this.#cache.expire(KEEP_MS), SWEEP_MS).unref();
  }

  start(id: number, job: Job): void {
    const reply = new Reply(id, job);
    this.#replies.set(id, reply);
    this.#scheduler.add(reply);
    if (!this.#isRunning) this.#run().catch((error: Error) => this.#listener.onFault(error));
  }

  cancel(id: number): void {
    if (this.#replies.has(id)) this.#cancelled.push(id);
  }

  async #run(): Promise<void> {
    this.#isRunning = true;
    for (;;) {
      for (const id of this.#cancelled.splice(0)) this.#end(id);
      this.#cache.expire(KEEP_MS);
      const step = this.#scheduler.nextStep();
      if (!step.length) break;
      const logits = await this.#runner.run(step.map(entryOf));
      const reports = step.flatMap((work, index) =>
        this.#advance(work, logits[index]).map((event): Report => [work.sequence.id, event]),
      );
      if (reports.length) this.#listener.onStep(reports);
    }
    this.#isRunning = false;
  }

  #advance({ sequence: reply, count }: Work<Reply>, logits: Logits): Report[1][] {
    this.#cache.commit(reply, count);
    if (reply.remaining) return [];
    const { prompt, endTokens, limit } = reply.job;
    const events: Report[1][] =
      reply.tokens.length === prompt.length ? [{ cachedTokens: reply.cachedTokens ?? 0 }] : [];
    try {
      const generated = reply.sampler.pick(logits);
      events.push(generated);
      const length = reply.tokens.push(generated.token) - prompt.length;
      if (length < limit && !endTokens.includes(generated.token)) return events;
      events.push("done");
    } catch (error) {
      events.push(error as Error);
    }
    this.#end(reply.id);
    return events;
  }

  #end(id: number): void {
    const reply = this.#replies.get(id);
    if (reply) this.#scheduler.remove(reply);
    this.#replies.delete(id);
  }
}
