import { ThreadPool } from "../workers/pool.ts";
import type { Batch, Conversion, ConvertedBatch, Converter } from "./protocol.ts";

const ENTRY = { source: "dataset/worker.ts", built: "dist/dataset-worker.js" };
/** Each collection copies the row in progress. A nursery larger than this buys no speed, and every thread has one. */
const OPTIONS = { resourceLimits: { maxYoungGenerationSizeMb: 24 } };

/** Worker threads that share out the batches. `start` gives the notes that the user should see. */
export class ConverterPool extends ThreadPool<Converter, string[]> {
  constructor(conversion: Conversion, size: number) {
    super(ENTRY, size, (thread) => thread.call("load", conversion), OPTIONS);
  }

  async convert(batch: Batch): Promise<ConvertedBatch> {
    return this.leastBusy().call("convert", batch);
  }
}
