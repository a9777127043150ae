import { availableParallelism } from "node:os";
import { Readable } from "node:stream";
import { Progress } from "../cli/dataset-progress.ts";
import { readDefinition } from "../cli/template-source.ts";
import { loadGrammar } from "./from.ts";
import { type Input, openInput } from "./input/open.ts";
import { checkDistinct, cleanUpOnExit, type Write, withOutput } from "./output.ts";
import { Pool } from "./pool.ts";
import type { Batch, Converted, DatasetFlags } from "./protocol.ts";
import { Tally } from "./tally.ts";

/** Each thread has its own heap, and its own tokenizer. */
const DEFAULT_MAX_THREADS = 4;
/** Enough that no thread waits for its next batch while an earlier one is written. */
const BATCHES_PER_THREAD = 4;

export async function runDataset(source: string, inputPath: string, flags: DatasetFlags): Promise<void> {
  const { output = "-", skipBad, threads = Math.min(availableParallelism(), DEFAULT_MAX_THREADS) } = flags;
  const { sources, specialTokens, limits } = await readDefinition(source, flags);
  const grammar = flags.from === undefined ? undefined : await loadGrammar(flags.from);
  const inputs = [
    inputPath,
    source,
    ...sources.map(({ file }) => file),
    flags.extensions ?? [],
    flags.tokenizer ?? [],
    flags.from ?? [],
  ].flat();
  checkDistinct(inputs, [output, skipBad ?? []].flat());
  cleanUpOnExit();

  // Every row sees the same time, so a run that passes midnight prints one date.
  const setup = {
    source,
    definition: { sources, specialTokens, limits },
    flags: { now: new Date(), ...flags },
    grammar,
  };
  const pool = new Pool(setup, threads);
  const tally = new Tally(flags);
  let input: Input | undefined;
  try {
    await pool.start();
    input = await openInput(inputPath);
    const job = { input, pool, tally };
    await withOutput(output, async (write) => {
      await (skipBad ? withOutput(skipBad, (setAside) => convertAll(job, write, setAside)) : convertAll(job, write));
      if (tally.skipped && !tally.rows) throw new Error(`Every row is bad. They are in ${skipBad}.`);
    });
  } finally {
    input?.close();
    await pool.close();
  }
  console.error(tally.summary());
}

async function convertAll(
  { input, pool, tally }: { input: Input; pool: Pool; tally: Tally },
  write: Write,
  setAside?: Write,
): Promise<void> {
  const progress = new Progress();
  // `map` keeps the order, and reads no further ahead than this.
  const results: AsyncIterable<Converted> = Readable.from(input.batches).map((batch: Batch) => pool.convert(batch), {
    concurrency: pool.size * BATCHES_PER_THREAD,
  });
  try {
    for await (const converted of results) {
      await write(converted.bytes);
      for (const { line, cause, bytes } of converted.bad) {
        const report = `${input.label}, ${input.unit} ${line}: ${cause}`;
        if (!setAside) throw new Error(`${report}\nTo set bad rows aside and go on, add --skip-bad FILE.`);
        progress.log(report.split("\n")[0]);
        await setAside(bytes);
      }
      tally.add(converted);
      progress.update(tally.rows, input.shareRead?.());
    }
  } finally {
    progress.stop();
  }
}
