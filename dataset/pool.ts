import { Worker } from "node:worker_threads";
import { packagePath } from "../compiler/bundle/package-path.ts";
import type { Batch, Converted, Setup } from "./protocol.ts";

const WORKER_FILE = import.meta.url.endsWith(".ts") ? "dataset/source-worker.mjs" : "dist/dataset-worker.js";
/** Rows die young, so a larger nursery buys no speed, and every thread has one. */
const NURSERY_MEGABYTES = 12;

/** A worker, and those who wait for its answers, oldest first. */
class Thread {
  readonly waiting: { resolve(answer: Converted): void; reject(error: Error): void }[] = [];
  readonly worker: Worker;
  readonly started: Promise<void>;
  isStarting = true;
  private failure?: Error;

  constructor(setup: Setup) {
    const resourceLimits = { maxYoungGenerationSizeMb: NURSERY_MEGABYTES };
    this.worker = new Worker(packagePath(WORKER_FILE), { workerData: setup, execArgv: [], resourceLimits });
    this.worker.on("message", (answer: Converted) => this.waiting.shift()?.resolve(answer));
    this.worker.on("error", (error: Error) => this.fail(error));
    this.worker.on("exit", () => this.fail(new Error("A worker thread stopped before its rows were done")));
    this.started = this.nextAnswer().then(() => {
      this.isStarting = false;
    });
    // A thread that fails to start is given a batch, which fails with it.
    this.started.catch(() => {});
  }

  private fail(error: Error): void {
    this.failure ??= error;
    this.isStarting = false;
    for (const { reject } of this.waiting.splice(0)) reject(this.failure);
  }

  nextAnswer(): Promise<Converted> {
    return new Promise((resolve, reject) =>
      this.failure ? reject(this.failure) : this.waiting.push({ resolve, reject }),
    );
  }
}

/** Worker threads that share out the batches. */
export class Pool {
  private readonly threads: Thread[] = [];

  constructor(
    private readonly setup: Setup,
    readonly size: number,
  ) {}

  /** A tokenizer is slow to load and may need a download, so one thread goes first and the others wait for a need. */
  async start(): Promise<void> {
    this.grow(this.setup.flags.tokenize ? 1 : this.size);
    await this.threads[0].started;
  }

  private grow(size: number): void {
    while (this.threads.length < size) this.threads.push(new Thread(this.setup));
  }

  convert(batch: Batch): Promise<Converted> {
    // A batch that waited for its thread to start would hold up all those after it.
    const thread = this.threads
      .filter(({ isStarting }) => !isStarting)
      .reduce((best, other) => (other.waiting.length < best.waiting.length ? other : best));
    if (thread.waiting.length) this.grow(this.size);
    thread.worker.postMessage(batch, [batch.bytes.buffer]);
    return thread.nextAnswer();
  }

  async close(): Promise<void> {
    await Promise.all(this.threads.map(({ worker }) => worker.terminate()));
  }
}
