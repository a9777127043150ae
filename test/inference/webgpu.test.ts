import { test } from "uvu";
import * as assert from "uvu/assert";
import { loadModel } from "../../dist/inference.js";
import { NODE_ENGINES } from "../../inference/engine/node-engines.ts";
import { placeModel } from "../../inference/engine/placement.ts";
import { cacheCapacity } from "../../inference/engine/resources.ts";
import { costsOf } from "../../inference/engine/runners/open.ts";
import { prefillsRightly } from "../../inference/engine/runners/prefill-check.ts";
import { SAFE_WEBGPU_CHUNK } from "../../inference/engine/runners/runner.ts";
import { compareWithCpu } from "../../inference/engine/trial.ts";
import { findWeights } from "../../inference/engine/weight-files.ts";
import { readSettings } from "../../inference/model/settings.ts";
import { openFiles } from "../../sources/open.ts";
import { runNode } from "../cli/chatc.ts";
import { failureOf } from "../support/hub.ts";
import { root, testIf } from "../support/needs.ts";
import { gpuTest, PAGED } from "./gpu.ts";
import { withRoundedFloats } from "./rounded-weights.ts";
import {
  errorFromPyTorch,
  FAMILIES,
  fixture,
  gapFromPyTorch,
  jobOf,
  logitsOf,
  loopOf,
  mixedPrompts,
  recorded,
  runnerOf,
  variant,
  weightsOf,
} from "./support.ts";

const trialTokens = recorded("smollm2", "expected.json").ids.slice(0, 48);

/** In these, 16-bit rounding changes a choice of experts, so each reply is compared with WebGPU's own, alone. */
const TURNS_AN_EXPERT = ["gemma4-moe"];

/** The CPU's greedy replies, each cut before a choice so close that 16-bit rounding may fairly turn it. */
async function clearReplies(family) {
  const cpu = await runnerOf(fixture(family), TURNS_AN_EXPERT.includes(family) ? PAGED : { dtype: "fp16" });
  const generate = loopOf(cpu);
  const [{ logits }] = recorded(family, "expected.json").steps;
  const margin = (0.04 * Math.hypot(...logits)) / Math.sqrt(logits.length);
  const replies = [];
  for (const prompt of mixedPrompts(family)) {
    const { tokens, logprobs } = await generate(jobOf(prompt, 12, { topLogprobs: 2 }));
    const close = logprobs.findIndex(({ top }) => top[0].logprob - top[1].logprob < margin);
    replies.push({ prompt, tokens: close < 0 ? tokens : tokens.slice(0, close) });
  }
  await cpu.release();
  assert.ok(replies.flatMap(({ tokens }) => tokens).length > 30);
  return replies;
}

for (const family of FAMILIES) {
  gpuTest(`${family} matches PyTorch's logits on WebGPU, paged in 16 bits and returned in 32`, async () => {
    const error = await errorFromPyTorch(fixture(family), family, PAGED);
    assert.ok(error < 0.01, `a relative error of ${error}`);
    const gap = await gapFromPyTorch(fixture(family), family, { device: "webgpu", dtype: "fp32" });
    assert.ok(gap < 1e-3, `off by ${gap}`);
  });

  // This also shows that no optimizer has merged the layers' caches, which all start as the same zeros.
  gpuTest(`${family}, paged, gives the CPU's replies with unlike lengths, shared prefixes and eviction`, async () => {
    const expected = await clearReplies(family);
    const costs = costsOf((await weightsOf(fixture(family))).architecture, "float16");
    const cacheBytes = Math.ceil(512.5 / cacheCapacity(costs, 1, false).tokens);
    const runner = await runnerOf(fixture(family), { ...PAGED, cacheBytes });
    const batchSizes = [];
    const run = runner.run.bind(runner);
    runner.run = (entries) => run(entries).finally(() => batchSizes.push(entries.length));
    const generate = loopOf(runner);
    for (const _round of ["fresh", "after eviction"]) {
      const replies = await Promise.all(expected.map(({ prompt }) => generate(jobOf(prompt, 12))));
      assert.equal(
        replies.map(({ tokens }, index) => tokens.slice(0, expected[index].tokens.length)),
        expected.map(({ tokens }) => tokens),
      );
      assert.ok(replies[0].cachedTokens < 256 && replies[1].cachedTokens >= 256);
    }
    assert.ok(Math.max(...batchSizes) > 2);
    await runner.release();
  });
}

gpuTest(
  "top-k sampling from the few logits that are fetched draws what it would from all, in a draft too",
  async () => {
    const runner = await runnerOf(fixture("qwen3"), PAGED);
    const entry = { tokens: trialTokens.slice(0, 9), past: 0, blocks: [0] };
    const [[few], [all]] = [
      await runner.run([{ ...entry, candidates: 5 }]),
      await runner.run([{ ...entry, candidates: Infinity }]),
    ];
    const highest = [...all.values.keys()].sort((one, other) => all.values[other] - all.values[one]).slice(0, 5);
    assert.equal(
      few.tokens,
      highest.toSorted((one, other) => one - other),
    );
    const verified = await runner.run([{ ...entry, drafted: 2, candidates: 5 }]);
    const [shorter] = await runner.run([{ ...entry, tokens: entry.tokens.slice(0, -2), candidates: 5 }]);
    assert.equal([verified.length, verified[0].tokens, verified[2].tokens], [3, shorter.tokens, few.tokens]);
    const replyWith = async (logprobs) =>
      (await loopOf(runner)(jobOf(entry.tokens, 12, { topK: 5, seed: 1, logprobs }))).tokens;
    assert.equal(await replyWith(false), await replyWith(true));
    await runner.release();
  },
);

// The families with windows show that it fails where it should: on lavapipe, they are wrong with any longer chunk.
gpuTest("the check of a driver's prefill passes where the shader is right", async () => {
  assert.ok(await prefillsRightly("webgpu", SAFE_WEBGPU_CHUNK));
});

for (const dtype of ["q8", "q4"]) {
  gpuTest(`${dtype} on WebGPU gives the logits of floats that were rounded alike`, async () => {
    const expected = await withRoundedFloats(() => logitsOf(variant("qwen3"), "qwen3", { dtype }), 32);
    for (const cache of ["paged", "returned"]) {
      const logits = await logitsOf(fixture("qwen3"), "qwen3", { ...PAGED, dtype, cache });
      const error = Math.hypot(...logits.map((logit, at) => logit - expected[at])) / Math.hypot(...expected);
      // The GPU has 16-bit activations, and the reference 32.
      assert.ok(error < 0.02, `${cache} has a relative error of ${error}`);
    }
  });
}

for (const [name, dtype, taken] of [
  ["smollm2", undefined, "fp16"],
  ["exported", undefined, "fp16"],
  ["exported", "fp32", "fp32"],
]) {
  gpuTest(`${name} in ${taken} passes its trial, and replies on WebGPU as on the CPU`, async () => {
    const { messages, text } = recorded("smollm2", "expected.json").chat;
    const model = await loadModel(fixture(name), { device: "webgpu", dtype, threads: 1 });
    assert.equal([model.device, model.dtype, model.passedOver], ["webgpu", taken, []]);
    for (const turn of ["first", "cached"]) {
      assert.is((await model.generate({ messages }, { maxNewTokens: 24 })).message.content, text, turn);
    }
    await model.dispose();
  });
}

gpuTest("a GPU's window is what its cache holds, unless a longer one is asked for", async () => {
  for (const [contextLength, expected] of [
    [undefined, 128],
    [300, 300],
  ]) {
    const model = await loadModel(fixture("smollm2"), { device: "webgpu", cacheMegabytes: 0.02, contextLength });
    assert.is(model.contextLength, expected);
    await model.dispose();
  }
});

test("a trial fails a runner that forgets its cache, or whose logits overflow", async () => {
  const setup = { weights: await weightsOf(fixture("smollm2")), contextLength: 512 };
  const trialWith = async (change) => {
    const runner = await runnerOf(fixture("smollm2"));
    const run = runner.run.bind(runner);
    runner.run = (entries) => change(run, entries);
    return compareWithCpu(runner, setup, trialTokens).finally(() => runner.release());
  };
  await trialWith((run, entries) => run(entries));
  const forgetful = (run, entries) => run(entries.map((entry) => ({ ...entry, past: 0 })));
  assert.match(await failureOf(trialWith(forgetful)), /logits differ from the CPU's by \d+%/);
  const overflowing = async (run, entries) => (await run(entries)).map(({ values }) => ({ values: values.fill(NaN) }));
  assert.match(await failureOf(trialWith(overflowing)), /logits aren't numbers/);
});

async function place(candidates, wishes = {}) {
  const files = await openFiles(fixture("smollm2"));
  const weights = findWeights(files, (await readSettings(files)).config, undefined);
  const { engine, ...placed } = await placeModel(
    { weights, device: "auto", contextLength: 512, trialTokens, ...wishes },
    { ...NODE_ENGINES, candidates: async () => candidates },
  );
  await engine.dispose();
  return placed;
}

testIf(process.platform === "linux", "Linux")(
  "auto says why it passed over each GPU, and takes the CPU in fp32",
  async () => {
    const { device, dtype, passedOver } = await place([{ device: "cuda", obstacle: "no driver" }, { device: "dml" }]);
    assert.equal(
      [device, dtype, passedOver[0], passedOver[1].device],
      ["cpu", "fp32", { device: "cuda", reason: "no driver" }, "dml"],
    );
    assert.match(passedOver[1].reason, /dml/);
  },
);

gpuTest("auto falls back to a returned cache where the paged one fails", async () => {
  // No device has a buffer that large.
  const { device, passedOver } = await place([{ device: "webgpu" }], { cacheBytes: 2e13 });
  assert.equal([device, passedOver.length], ["webgpu", 1]);
  assert.match(passedOver[0].reason, /^with paged attention, /);
});

gpuTest("the GPU command's checks pass, on a vocabulary of several groups", async () => {
  const flags = ["--device", "webgpu", "--size", "tiny", "--check-only"];
  const { status, stdout, stderr } = await runNode(["--import", "tsx", "bench/gpu.ts", ...flags], { cwd: root });
  assert.is(status, 0, stdout + stderr);
  assert.match(stdout, /^chatc runs on webgpu, fp16\n/);
  assert.is(stdout.match(/^ok /gm).length, 3);
});

test.run();
