import type { Batch } from "../protocol.ts";
import { type Input, openInput } from "./open.ts";
import type { Shard } from "./shards.ts";

export interface ShardBatch {
  batch: Batch;
  input: Pick<Input, "label" | "unit">;
}

/** Shards as one input, so that no thread waits where one ends. Only one is open at a time. */
export class ShardSequence {
  private current?: Input;
  private currentSize = 0;
  private finishedSize = 0;
  private closed = false;
  /** NaN if any shard is a stream. */
  readonly totalSize: number;

  constructor(
    private readonly shards: Shard[],
    private readonly flaggedColumns: string[],
  ) {
    this.totalSize = shards.reduce((sum, { size }) => sum + (size ?? Number.NaN), 0);
  }

  async *batches(): AsyncGenerator<ShardBatch> {
    for (const { path, size = 0 } of this.shards) {
      if (this.closed) return;
      const input = await openInput(path, this.flaggedColumns);
      this.finishedSize += this.currentSize;
      [this.current, this.currentSize] = [input, size];
      try {
        for await (const batch of input.batches) yield { batch, input };
      } finally {
        input.close();
      }
    }
  }

  /** From 0 to 1. Absent where the size is unknown. */
  shareRead(): number | undefined {
    if (!this.totalSize) return undefined;
    return (this.finishedSize + this.currentSize * (this.current?.shareRead?.() || 0)) / this.totalSize;
  }

  /** Also ends a read that waits on a pipe. */
  close(): void {
    this.closed = true;
    this.current?.close();
  }
}
