// What is decided for a GPU before anything runs on it.
import { chmodSync } from "node:fs";
import { join } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { slidingWindows, stagedBytesPerToken } from "../../inference/architectures/attention/paged.ts";
import { pagedCapacity } from "../../inference/engine/gpu-budget.ts";
import { freeCardBytes } from "../../inference/engine/gpu-candidates.ts";
import { placeModel } from "../../inference/engine/placement.ts";
import { PagedRunner } from "../../inference/engine/runners/paged.ts";
import { zeros } from "../../inference/engine/runners/tensors.ts";
import { folderWith } from "../support/hub.ts";
import { testIf } from "../support/needs.ts";
import { variant, weightsOf } from "./support.ts";

const COSTS = { bytesPerToken: 1e5, bytesPerState: 0, weightBytes: 3e9, stagedBytesPerToken: 0 };
const tokensWith = (limits, costs) =>
  Math.round(pagedCapacity({ ...COSTS, ...costs }, { contextLength: 4096, ...limits }).tokens);

test("a paged cache follows what the weights leave of the card, unless a budget is given", () => {
  assert.equal(
    [2e9, 4e9, 23e9, 80e9].map((cardBytes) => tokensWith({ cardBytes })),
    [0, 7000, 140_000, 262_144],
  );
  assert.is(tokensWith({ cardBytes: 23e9, cacheShare: 1 / 4 }), 35_000);
  assert.is(tokensWith({ cardBytes: 23e9, cacheBytes: 1e9 }), 10_000);
});

test("the copy that CUDA makes of wide heads' keys and values is within the budget", () => {
  const staged = (headSize) => stagedBytesPerToken({ heads: 8, keyValueHeads: 1, headSize, windows: [null] });
  assert.equal([staged(256), staged(512)], [0, 16_384]);
  const costs = { stagedBytesPerToken: 1e5 };
  assert.is(tokensWith({ cacheBytes: 1e9, contextLength: 1000 }, costs), 9000);
  assert.is(tokensWith({ cacheBytes: 1e9, contextLength: 1e6 }, costs), 5000);
});

test("a window that holds the whole context doesn't slide", async () => {
  for (const [window, expected] of [
    [511, 511],
    [512, null],
    [262_144, null],
  ]) {
    const config = { sliding_window: window, max_position_embeddings: 512 };
    const { architecture } = await weightsOf(variant("phi3", { "config.json": config }));
    assert.is(slidingWindows(architecture)[0], expected);
  }
});

test("each run states three bounds, and a model that copies its keys prefills one sequence at a time", async () => {
  const entries = [
    [1, 700],
    [1, 20],
    [5, 0],
    [9, 100],
  ].map(([length, past]) => ({ tokens: Array(length).fill(1), past, blocks: [0, 1, 2], candidates: Infinity }));
  const boundsWith = async (stagesKeys) => {
    const seen = [];
    const run = async ({ bounds, wanted }) => {
      seen.push([...bounds.data]);
      return { logits: zeros("float32", [wanted.size, 4]) };
    };
    await new PagedRunner(
      { run },
      { vocabularySize: 4 },
      { blockCount: 3, blockSize: 256, chunkSize: 64, stagesKeys },
    ).run(entries);
    return seen;
  };
  assert.equal(await boundsWith(false), [
    [1, 701, 701],
    [9, 109, 109],
  ]);
  assert.equal(await boundsWith(true), [
    [1, 701, 701],
    [5, 5, 5],
    [9, 109, 109],
  ]);
});

test("a default cache that doesn't fit is tried smaller, and no other failure is", async () => {
  const attemptsWith = async (failureOf, wishes) => {
    const attempts = [];
    const call = async (method, { setup }) => {
      if (method === "probe") return;
      attempts.push(setup.cache === "paged" ? setup.cacheShare : setup.cache);
      assert.is(setup.cardBytes, 8e9);
      if (setup.cache === "paged" && failureOf(setup)) throw new Error(failureOf(setup));
      return 512;
    };
    const host = { start: () => ({ call, kill: async () => {} }), freeCardBytes: async () => 8e9, requirements: {} };
    const weights = { dtypeOn: () => "fp16", fetch: async () => ({}) };
    await placeModel({ weights, device: "cuda", contextLength: 512, ...wishes }, host);
    return attempts;
  };
  const full = "Failed to allocate memory for requested buffer of size 536870912";
  assert.equal(await attemptsWith(({ cacheShare }) => cacheShare === 1 && full), [1, 1 / 4]);
  assert.equal(await attemptsWith(() => full), [1, 1 / 4, 1 / 16, "returned"]);
  assert.equal(await attemptsWith(() => full, { cacheBytes: 1e9 }), [1, "returned"]);
  assert.equal(await attemptsWith(() => "in a trial, its logits aren't numbers"), [1, "returned"]);
});

testIf(process.platform === "linux", "Linux")("the free memory is the fullest card's, or unknown", async () => {
  const { PATH } = process.env;
  const folder = folderWith({ "nvidia-smi": "#!/bin/sh\necho 24000\necho 8000\n" });
  chmodSync(join(folder, "nvidia-smi"), 0o755);
  try {
    process.env.PATH = folder;
    assert.equal([await freeCardBytes("cuda"), await freeCardBytes("webgpu")], [8000 * 2 ** 20, undefined]);
    process.env.PATH = folderWith();
    assert.is(await freeCardBytes("cuda"), undefined);
  } finally {
    process.env.PATH = PATH;
  }
});

test.run();
