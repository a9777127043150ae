import { Worker } from "node:worker_threads";
import { packagePath } from "../../compiler/package-path.ts";
import type { Batch, Converted, Setup } from "./protocol.ts";

const WORKER_FILE = import.meta.url.endsWith(".ts") ? "cli/dataset/source-worker.mjs" : "dist/dataset-worker.js";
/** Rows die young, so a larger nursery buys no speed, and every thread has one. */
const NURSERY_MEGABYTES = 12;

/** A worker, and those who wait for its answers, oldest first. */
class Thread {
  readonly waiting: { resolve(answer: Converted): void; reject(error: Error): void }[] = [];
  readonly worker: Worker;
  private failure?: Error;

  constructor(setup: Setup) {
    const resourceLimits = { maxYoungGenerationSizeMb: NURSERY_MEGABYTES };
    this.worker = new Worker(packagePath(WORKER_FILE), { workerData: setup, execArgv: [], resourceLimits });
    this.worker.on("message", (answer: Converted) => this.waiting.shift()?.resolve(answer));
    this.worker.on("error", (error: Error) => this.fail(error));
    this.worker.on("exit", () => this.fail(new Error("A worker thread stopped before its rows were done")));
  }

  private fail(error: Error): void {
    this.failure ??= error;
    for (const { reject } of this.waiting.splice(0)) reject(this.failure);
  }

  nextAnswer(): Promise<Converted> {
    return new Promise((resolve, reject) =>
      this.failure ? reject(this.failure) : this.waiting.push({ resolve, reject }),
    );
  }
}

/** Worker threads that start as they are needed, so a small input pays for one. */
export class Pool {
  private readonly threads: Thread[] = [];

  constructor(
    private readonly setup: Setup,
    readonly size: number,
  ) {}

  /** Starts the first thread alone: it finds a broken template, and downloads the tokenizer for the others. */
  async start(): Promise<void> {
    await this.addThread().nextAnswer();
  }

  private addThread(): Thread {
    this.threads.push(new Thread(this.setup));
    return this.threads[this.threads.length - 1];
  }

  convert(batch: Batch): Promise<Converted> {
    let thread = this.threads.reduce((best, other) => (other.waiting.length < best.waiting.length ? other : best));
    if (thread.waiting.length && this.threads.length < this.size) {
      thread = this.addThread();
      // If it fails to start, so does its batch.
      thread.nextAnswer().catch(() => {});
    }
    thread.worker.postMessage(batch, [batch.bytes.buffer]);
    return thread.nextAnswer();
  }

  async close(): Promise<void> {
    await Promise.all(this.threads.map(({ worker }) => worker.terminate()));
  }
}
