import { existsSync } from "node:fs";
import { availableParallelism } from "node:os";
import { Readable } from "node:stream";
import type { Definition } from "../runtime/chat/template.ts";
import { type ShardBatch, ShardSequence } from "./input/sequence.ts";
import { findShards } from "./input/shards.ts";
import { type DatasetListeners, type DatasetOptions, flaggedColumns, onlyShows } from "./options.ts";
import { checkDistinct } from "./output/distinct.ts";
import { type WriteLines, withOutput } from "./output/open.ts";
import { ConverterPool } from "./pool.ts";
import type { ConvertedBatch } from "./protocol.ts";
import { loadGrammar } from "./rows/rendered-format.ts";
import { type DatasetSummary, Tally } from "./tally.ts";

type Converted = Pick<ShardBatch, "input"> & { converted: ConvertedBatch };

/** Each thread has its own heap, and its own tokenizer. */
const DEFAULT_MAX_THREADS = 4;
/** Enough that no thread waits for its next batch while an earlier one is written. */
const BATCHES_PER_THREAD = 4;
/** An input of this size is sure to need every thread. */
const LARGE_INPUT_BYTES = 16e6;

/** Puts each row of the inputs through a template. `definition` was loaded from `source`, which may have a tokenizer too. */
export async function convertDataset(
  source: string,
  { sources, specialTokens, limits }: Definition,
  { onReady, onNote, onTemporaryFile, onProgress, onBadRow, onShow, ...options }: DatasetOptions & DatasetListeners,
): Promise<DatasetSummary> {
  if (onlyShows(options)) options.threads = 1;
  const { output, skipBad, from, show = 0, threads = Math.min(availableParallelism(), DEFAULT_MAX_THREADS) } = options;
  const grammar = from === undefined ? undefined : await loadGrammar(from);
  const shards = await findShards(options.inputs, onNote);
  const others = [source, ...sources.map(({ file }) => file), options.extensions, options.tokenizer, from];
  checkDistinct(
    [...shards, ...others.flatMap((path) => (path === undefined ? [] : { path }))],
    skipBad ? [output, skipBad] : [output],
  );

  // Every row sees the same time, so a run that passes midnight prints one date.
  options.now ??= new Date();
  const pool = new ConverterPool({ source, definition: { sources, specialTokens, limits }, options, grammar }, threads);
  const tally = new Tally(options);
  const sequence = new ShardSequence(shards, flaggedColumns(options));

  async function convert({ batch, input }: ShardBatch): Promise<Converted> {
    const converted = await pool.convert(batch);
    if (batch.unreadRow) converted.badRows.push(batch.unreadRow);
    return { converted, input };
  }

  async function convertAll(write: WriteLines, setAside?: WriteLines): Promise<void> {
    // `map` keeps the order, and reads no further ahead than this.
    const results: AsyncIterable<Converted> = Readable.from(sequence.batches()).map(convert, {
      concurrency: pool.size * BATCHES_PER_THREAD,
    });
    for await (const { converted, input } of results) {
      for (const [at, passages] of converted.shown.entries()) {
        if (tally.rows + at < show) onShow?.(tally.rows + at + 1, passages);
      }
      if (!onlyShows(options)) await write(converted.bytes, input.label);
      for (const { line, cause, bytes } of converted.badRows) {
        const report = `${input.label}, ${input.unit} ${line}: ${cause}`;
        if (!setAside) throw new Error(`${report}\nTo set bad rows aside and go on, add --skip-bad FILE.`);
        onBadRow?.(report);
        await setAside(bytes, input.label);
      }
      tally.add(converted);
      onProgress?.(tally.rows, sequence.shareRead());
      if (onlyShows(options) && tally.rows >= show) break;
    }
  }

  try {
    const notes = pool.start();
    // A tokenizer that may have to be downloaded is left to the first thread.
    if (sequence.totalSize > LARGE_INPUT_BYTES && existsSync(options.tokenizer ?? source)) pool.startOthers();
    for (const note of await notes) onNote?.(note);
    onReady?.();
    await withOutput(output, onTemporaryFile, async (write) => {
      if (!skipBad) return convertAll(write);
      await withOutput(skipBad, onTemporaryFile, (setAside) => convertAll(write, setAside));
      if (tally.skipped && !tally.rows) throw new Error(`Every row is bad. They are in ${skipBad}.`);
    });
  } finally {
    sequence.close();
    await pool.close();
  }
  return tally.summary();
}
