import { Thread } from "../workers/thread.ts";
import type { Batch, Conversion, ConvertedBatch, Converter } from "./protocol.ts";

const ENTRY = { source: "dataset/worker.ts", built: "dist/dataset-worker.js" };
/** Rows die young, so a larger nursery buys no speed, and every thread has one. */
const NURSERY_MEGABYTES = 12;

/** Worker threads that share out the batches. */
export class ConverterPool {
  private readonly threads: Thread<Converter>[] = [];
  /** A batch that waited for its thread to load would hold up all those after it. */
  private readonly loaded: Thread<Converter>[] = [];
  private failure?: Error;

  constructor(
    private readonly conversion: Conversion,
    readonly size: number,
  ) {}

  /** A tokenizer is slow to load and may need a download, so one thread goes first and the others wait for a need. */
  start(): Promise<string[]> {
    return this.addThread();
  }

  private async addThread(): Promise<string[]> {
    const thread = new Thread<Converter>(ENTRY, { resourceLimits: { maxYoungGenerationSizeMb: NURSERY_MEGABYTES } });
    this.threads.push(thread);
    const notes = await thread.call("load", this.conversion);
    this.loaded.push(thread);
    return notes;
  }

  private fill(): void {
    while (this.threads.length < this.size) this.addThread().catch((error: Error) => (this.failure ??= error));
  }

  async convert(batch: Batch): Promise<ConvertedBatch> {
    if (this.failure) throw this.failure;
    const thread = this.loaded.reduce((best, other) => (other.unanswered < best.unanswered ? other : best));
    if (thread.unanswered) this.fill();
    return thread.call("convert", batch);
  }

  async close(): Promise<void> {
    await Promise.all(this.threads.map(({ worker }) => worker.terminate()));
  }
}
