import { availableParallelism } from "node:os";
import { Readable } from "node:stream";
import type { Definition } from "../runtime/chat/template.ts";
import { type Input, openInput } from "./input/open.ts";
import { type DatasetListeners, type DatasetOptions, onlyShows } from "./options.ts";
import { checkDistinct, type Write, withOutput } from "./output.ts";
import { ConverterPool } from "./pool.ts";
import type { Batch, ConvertedBatch } from "./protocol.ts";
import { loadGrammar } from "./rendered-format.ts";
import { type DatasetSummary, Tally } from "./tally.ts";

/** Each thread has its own heap, and its own tokenizer. */
const DEFAULT_MAX_THREADS = 4;
/** Enough that no thread waits for its next batch while an earlier one is written. */
const BATCHES_PER_THREAD = 4;

/** Writes a JSON line for each row of the input. `definition` was loaded from `source`, which may have a tokenizer too. */
export async function convertDataset(
  source: string,
  { sources, specialTokens, limits }: Definition,
  { onReady, onTemporaryFile, onProgress, onBadRow, onShow, ...options }: DatasetOptions & DatasetListeners,
): Promise<DatasetSummary> {
  if (onlyShows(options)) options.threads = 1;
  const { output, skipBad, from, show = 0, threads = Math.min(availableParallelism(), DEFAULT_MAX_THREADS) } = options;
  const grammar = from === undefined ? undefined : await loadGrammar(from);
  const inputs = [
    options.input,
    source,
    ...sources.map(({ file }) => file),
    options.extensions,
    options.tokenizer,
    from,
  ];
  checkDistinct(
    inputs.filter((path) => path !== undefined),
    skipBad ? [output, skipBad] : [output],
  );

  // Every row sees the same time, so a run that passes midnight prints one date.
  options.now ??= new Date();
  const pool = new ConverterPool({ source, definition: { sources, specialTokens, limits }, options, grammar }, threads);
  const tally = new Tally(options);

  async function convertAll(input: Input, write: Write, setAside?: Write): Promise<void> {
    // `map` keeps the order, and reads no further ahead than this.
    const results: AsyncIterable<ConvertedBatch> = Readable.from(input.batches).map(
      (batch: Batch) => pool.convert(batch),
      {
        concurrency: pool.size * BATCHES_PER_THREAD,
      },
    );
    for await (const converted of results) {
      for (const [at, passages] of converted.shown.entries()) {
        if (tally.rows + at < show) onShow?.(tally.rows + at + 1, passages);
      }
      if (!onlyShows(options)) await write(converted.bytes);
      for (const { line, cause, bytes } of converted.badRows) {
        const report = `${input.label}, ${input.unit} ${line}: ${cause}`;
        if (!setAside) throw new Error(`${report}\nTo set bad rows aside and go on, add --skip-bad FILE.`);
        onBadRow?.(report);
        await setAside(bytes);
      }
      tally.add(converted);
      onProgress?.(tally.rows, input.shareRead?.());
      if (onlyShows(options) && tally.rows >= show) break;
    }
  }

  try {
    await pool.start();
    onReady?.();
    const input = await openInput(options.input);
    await withOutput(output, onTemporaryFile, async (write) => {
      if (!skipBad) return convertAll(input, write);
      await withOutput(skipBad, onTemporaryFile, (setAside) => convertAll(input, write, setAside));
      if (tally.skipped && !tally.rows) throw new Error(`Every row is bad. They are in ${skipBad}.`);
    }).finally(input.close);
  } finally {
    await pool.close();
  }
  return tally.summary();
}
