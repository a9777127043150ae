import { Caller } from "../../../workers/calls.ts";
import { errorOf } from "../../../workers/failure.ts";
import type { Job, JobEvent } from "../job.ts";
import type { Command, Converting, EngineMethods, Notice, Outcome } from "./protocol.ts";

export type OnConverted = (progress: Converting) => void;
export type StartEngine = (onConverted?: OnConverted) => EngineClient;

/** An engine's process or worker, from its parent's side. */
export abstract class EngineClient extends Caller<EngineMethods> {
  /** Each job that is waited for, by its number. */
  readonly #jobs = new Map<number, ReadableStreamDefaultController<Outcome>>();
  readonly #onConverted: OnConverted | undefined;
  #lastJob = 0;
  #sentTokensKey: string | undefined;

  constructor(onConverted?: OnConverted) {
    super();
    this.#onConverted = onConverted;
  }

  /** There is nothing to save, and an engine that is killed frees its memory soonest. */
  abstract kill(reason: Error): Promise<void>;

  protected abstract override send(command: Command): void;

  /** Called when nothing waits for the engine any more. */
  protected onIdle(): void {}

  /** The engine doesn't wait for the reader, so a stream that nobody finishes holds nothing up. */
  async *generate(job: Job, signal?: AbortSignal): AsyncGenerator<JobEvent> {
    const id = ++this.#lastJob;
    const cancel = (): void => {
      if (this.#jobs.has(id)) this.send({ cancel: id });
      this.#forget(id);
    };
    signal?.throwIfAborted();
    signal?.addEventListener("abort", cancel);
    try {
      for await (const outcome of this.#outcomes(id, job)) {
        signal?.throwIfAborted();
        if (outcome === "done") return;
        if ("failure" in outcome) throw errorOf(outcome);
        yield outcome;
      }
      signal?.throwIfAborted();
      throw this.ended;
    } finally {
      signal?.removeEventListener("abort", cancel);
      cancel();
    }
  }

  protected take(notice: Notice): void {
    if (Array.isArray(notice)) {
      for (const [id, outcome] of notice) {
        this.#jobs.get(id)?.enqueue(outcome);
        if (outcome === "done" || "failure" in outcome) this.#forget(id);
      }
    } else if ("loaded" in notice) {
      Promise.resolve(notice)
        .then(this.#onConverted)
        .catch((error: Error) => this.kill(error));
    } else {
      this.receive(notice);
      this.#noteIfIdle();
    }
  }

  /** Starts a job, and gives its outcomes up to its last, its cancellation or the end of the engine. */
  async *#outcomes(id: number, job: Job): AsyncGenerator<Outcome> {
    if (this.ended) return;
    const reader = new ReadableStream<Outcome>({ start: (queue) => void this.#jobs.set(id, queue) }).getReader();
    this.#start(id, job);
    for (let next = await reader.read(); !next.done; next = await reader.read()) yield next.value;
  }

  /** A table of tokens is sent once. The process reads only a pipeful between steps, so it would hold each job up for several. */
  #start(id: number, { constraint, ...job }: Job): void {
    const tokens = constraint?.tokens;
    if (tokens && tokens.key !== this.#sentTokensKey) {
      this.send({ tokens });
      this.#sentTokensKey = tokens.key;
    }
    this.send({ start: id, job: { ...job, constraint: constraint && { ...constraint, tokens: undefined } } });
  }

  #forget(id: number): void {
    const queue = this.#jobs.get(id);
    if (!queue) return;
    this.#jobs.delete(id);
    queue.close();
    this.#noteIfIdle();
  }

  protected override end(reason: Error): void {
    super.end(reason);
    for (const id of this.#jobs.keys()) this.#forget(id);
  }

  #noteIfIdle(): void {
    if (!this.ended && !this.#jobs.size && !this.unanswered) this.onIdle();
  }
}
