import type { WorkerOptions } from "node:worker_threads";
import type { Methods } from "./calls.ts";
import type { Entry } from "./entry.ts";
import { Thread } from "./thread.ts";

/** Threads that share out calls. Setting one up may be slow, so one goes first and the others wait for a need. */
export class ThreadPool<M extends Methods<M>, Ready> {
  readonly #threads: Thread<M>[] = [];
  /** A call that waited for its thread to be set up would hold up all those after it. */
  readonly #ready: Thread<M>[] = [];
  #failure: Error | undefined;

  constructor(
    private readonly entry: Entry,
    readonly size: number,
    private readonly setUp: (thread: Thread<M>) => Promise<Ready>,
    private readonly options?: WorkerOptions,
  ) {}

  /** Starts a thread, and gives the result of its set-up. The first must be ready before `leastBusy` is called. */
  async start(): Promise<Ready> {
    const thread = new Thread<M>(this.entry, this.options);
    this.#threads.push(thread);
    const result = await this.setUp(thread);
    this.#ready.push(thread);
    return result;
  }

  /** The thread for the next call. If even that one is busy, the rest of the pool starts. */
  leastBusy(): Thread<M> {
    if (this.#failure) throw this.#failure;
    const thread = this.#ready.reduce((best, other) => (other.unanswered < best.unanswered ? other : best));
    if (thread.unanswered) this.startOthers();
    return thread;
  }

  /** Fills the pool without waiting. A failure is thrown by a later `leastBusy`. */
  startOthers(): void {
    for (let count = this.#threads.length; count < this.size; count++)
      this.start().catch((error: Error) => (this.#failure ??= error));
  }

  async close(): Promise<void> {
    await Promise.all(this.#threads.map(({ worker }) => worker.terminate()));
  }
}
