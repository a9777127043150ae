// The CPU's cache in 16 bits, against the same weights with an exact one.
import { test } from "uvu";
import * as assert from "uvu/assert";
import { valuesPerToken } from "../../inference/architectures/architecture.ts";
import { ownedCache } from "../../inference/architectures/attention/owned.ts";
import { convert } from "../../inference/architectures/convert.ts";
import { CpuRunner } from "../../inference/engine/runners/cpu.ts";
import { createSession } from "../../inference/engine/runners/session.ts";
import { fixture, largestGap, recorded, runnerOf, weightsOf } from "./support.ts";

async function cpuRunner(family, settings) {
  const weights = await weightsOf(fixture(family), "fp32");
  const { graph, folder } = convert(weights);
  const session = await createSession(graph(ownedCache(settings.poolType)), {
    device: "cpu",
    threads: 1,
    dataFolder: folder,
  });
  return new CpuRunner(session, weights.architecture, { blockCount: 8, chunkSize: 512, maxSequences: 4, ...settings });
}

const entryOf = (ids, blocks, past, end, drafted = 0) => ({
  tokens: ids.slice(past, end),
  past,
  blocks,
  drafted,
  state: 0,
  candidates: Infinity,
});

/** Logits from each way to attend, beside those of the same places from one run with nothing cached. */
async function largestGapFromUncached(runner, ids) {
  const other = [...ids.slice(0, 128), ...ids.toReversed()];
  const [first, second, spare] = [
    [0, 1, 2, 3, 4],
    [0, 1, 5, 6],
    [7, 8, 9, 10, 11],
  ];
  const logitsOf = async (...entries) => (await runner.run(entries)).map(({ values }) => [...values]);
  const uncached = (tokens, end, drafted) => logitsOf(entryOf(tokens, spare, 0, end, drafted));
  await logitsOf(entryOf(ids, first, 0, 200));
  await logitsOf(entryOf(other, second, 128, 200));
  await logitsOf(entryOf(other, [12], 0, 9));
  const actual = [
    ...(await logitsOf(entryOf(ids, first, 200, 250))),
    // A draft that is refused, and one that is written over it and into the next block.
    ...(await logitsOf(entryOf([...ids.slice(0, 251), 1, 2, 3], first, 250, 254, 3))).slice(0, 1),
    ...(await logitsOf(entryOf(ids, first, 251, 267, 15))),
    ...(await logitsOf(entryOf(ids, first, 267, 268))),
    ...(await logitsOf(entryOf(ids, first, 268, 269), entryOf(other, second, 200, 201))),
    ...(await logitsOf(entryOf(other, second, 201, 202), entryOf(other, [12], 9, 10))),
  ];
  const expected = [
    ...(await uncached(ids, 269, 19)),
    ...(await uncached(other, 202, 1)),
    ...(await uncached(other, 10)),
  ];
  await runner.release();
  return largestGap(actual.flat(), expected.flat()) / Math.max(...expected.flat().map(Math.abs));
}

// Gemma 4 has windows, layers that share keys, and two sizes of heads.
for (const family of ["llama", "gemma4"]) {
  test(`${family} gives the logits of an uncached run for chunks, drafts and batches, in any tiles`, async () => {
    const { ids } = recorded(family, "expected.json");
    const gapWith = async (settings) => largestGapFromUncached(await cpuRunner(family, settings), ids);
    const exact = await gapWith({ poolType: "float32" });
    assert.ok(exact < 2e-5, `${exact}`);
    for (const tileValues of [undefined, 1, 4096]) {
      const gap = await gapWith({ poolType: "float16", tileValues });
      assert.ok(gap > exact && gap < 2e-3, `${gap} with tiles of ${tileValues} values`);
    }
  });
}

test("the budget counts two bytes a value for quantized weights, and four for floats", async () => {
  const cacheBytes = 4 * valuesPerToken((await weightsOf(fixture("llama"))).architecture) * 640;
  for (const [dtype, tokens] of Object.entries({ fp32: 640, q8: 1280, q4: 1280 })) {
    const runner = await runnerOf(fixture("llama"), { dtype, cacheBytes });
    assert.is(runner.blockCount * runner.blockSize, tokens);
    await runner.release();
  }
});

test.run();
