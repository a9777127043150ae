// The text models, given the features that PyTorch's vision halves gave.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { EngineLoop } from "../../inference/engine/loop.ts";
import { failureOf } from "../support/hub.ts";
import { root } from "../support/needs.ts";
import { gpuTest, PAGED } from "./gpu.ts";
import { fixture, jobOf, largestGap, loopOf, runnerOf, weightsOf } from "./support.ts";

const RUNNERS = [
  ["the CPU's runner", test, { dtype: "fp32" }, 1e-3],
  ["the returned runner", test, { dtype: "fp32", cache: "returned" }, 1e-3],
  ["WebGPU's returned runner", gpuTest, { device: "webgpu", dtype: "fp32" }, 1e-3],
  ["the paged runner", gpuTest, PAGED, 0.03],
];

async function modelOf(family) {
  const folder = join(root, "test/fixtures/vision", family);
  const { pictures, chats } = JSON.parse(readFileSync(join(folder, "expected.json"), "utf8"));
  const { hiddenSize, vision } = (await weightsOf(folder)).architecture;
  const featuresOf = ({ embeddings, deepstack }) => ({
    embeddings: Float32Array.from(embeddings),
    deepstack: deepstack.map((level) => Float32Array.from(level)),
  });
  function jobFor({ ids, pictures: names }, limit = 1, options = {}) {
    const places = [...ids.keys()].filter((place) => ids[place] === vision.imageTokenId);
    const images = names.map((hash, index) => {
      const { embeddings, grid } = pictures[hash];
      return { hash, grid, field: `images[${index}]`, places: places.splice(0, embeddings.length / hiddenSize) };
    });
    return { ...jobOf(ids, limit, { topLogprobs: 20, ...options }), images };
  }
  return { folder, chats, jobFor, encoder: { encode: async ({ hash }) => featuresOf(pictures[hash]) } };
}

/** Between a reply's first log probabilities and PyTorch's. */
function gapOf({ logprobs: [{ top }] }, { logits }) {
  const total = Math.log(logits.reduce((sum, logit) => sum + Math.exp(logit), 0));
  return largestGap(
    top.map(({ logprob }) => logprob),
    top.map(({ token }) => logits[token] - total),
  );
}

for (const family of ["idefics3", "gemma3", "qwen3_vl", "qwen3_5"]) {
  for (const [name, run, setup, tolerance] of RUNNERS) {
    run(`${family} in ${name} has PyTorch's logits alone, in chunks, in a batch and from the cache`, async () => {
      const { folder, chats, jobFor, encoder } = await modelOf(family);
      const runner = await runnerOf(folder, setup);
      const generate = loopOf(runner, encoder);
      async function check(chat, cacheSalt) {
        const reply = await generate({ ...jobFor(chat, chat.reply.length), cacheSalt });
        assert.ok(gapOf(reply, chat) < tolerance, `${cacheSalt} is off by ${gapOf(reply, chat)}`);
        assert.equal(reply.tokens, chat.reply, cacheSalt);
        return reply.cachedTokens;
      }
      const all = Object.values(chats);
      assert.is(await check(chats.two, "alone"), 0);
      assert.ok((await check(chats.two, "alone")) > jobFor(chats.two).images[0].places[0]);
      await Promise.all([generate(jobOf([5, 6, 7], 12)), ...all.map((chat) => check(chat, "batch"))]);
      runner.chunkSize = 5;
      await Promise.all(all.map((chat) => check(chat, "chunks")));
      await runner.release();
    });
  }

  test(`${family} has all images in the cache for a second question`, async () => {
    const { folder, chats, jobFor, encoder } = await modelOf(family);
    const generate = loopOf(await runnerOf(folder), encoder);
    const job = jobFor(chats.two);
    const end = job.images[1].places.at(-1) + 1;
    await generate({ ...job, prompt: [...job.prompt.slice(0, end), ...Array(40).fill(9)] });
    const reply = await generate(job);
    assert.is(reply.cachedTokens, end);
    assert.ok(gapOf(reply, chats.two) < 1e-3);
  });

  test(`${family} doesn't take another picture of the same size from the cache`, async () => {
    const { folder, chats, jobFor, encoder } = await modelOf(family);
    const generate = loopOf(await runnerOf(folder), {
      async encode(image) {
        const features = await encoder.encode({ hash: "wide.png" });
        if (image.hash === "other") features.embeddings.reverse();
        return features;
      },
    });
    const job = jobFor(chats.one);
    const other = await generate({ ...job, images: [{ ...job.images[0], hash: "other" }] });
    const reply = await generate(job);
    assert.ok(reply.cachedTokens <= job.images[0].places[0]);
    assert.ok(gapOf(reply, chats.one) < 1e-3 && gapOf(other, chats.one) > 0.01);
  });
}

for (const family of ["gemma3", "qwen3_vl"]) {
  test(`${family} goes on rightly from a cache that ends inside an image`, async () => {
    const { folder, chats, jobFor, encoder } = await modelOf(family);
    const generate = loopOf(await runnerOf(folder), encoder);
    // With this much text before it, the image lies across the end of the first block.
    const filler = Array(60 - jobFor(chats.one).images[0].places[0]).fill(9);
    const job = jobFor({ ...chats.one, ids: [...filler, ...chats.one.ids] });
    const whole = await generate(job);
    const cramped = await runnerOf(folder);
    cramped.blockCount = 1;
    const again = loopOf(cramped, encoder);
    await again(job);
    const resumed = await again(job);
    assert.is(resumed.cachedTokens, 64);
    assert.ok(
      largestGap(...[resumed, whole].map(({ logprobs }) => logprobs[0].top.map(({ logprob }) => logprob))) < 1e-4,
    );
  });
}

test("drafts after an image keep its offset of positions, and hold only real tokens", async () => {
  const { folder, chats, jobFor, encoder } = await modelOf("qwen3_vl");
  const generate = loopOf(await runnerOf(folder), encoder);
  const drafting = await generate(jobFor(chats.two, 120, { speculate: true }));
  assert.ok(drafting.accepted > 0);
  assert.equal(drafting.tokens, (await generate(jobFor(chats.two, 120, { speculate: false }))).tokens);
});

test("a job waits for its images outside the batch, and their failure is its own", async () => {
  const { folder, chats, jobFor } = await modelOf("idefics3");
  const waits = [];
  const encode = (_image, salt, signal) =>
    new Promise((resolve, reject) => waits.push({ salt, signal, resolve, reject }));
  const generate = loopOf(await runnerOf(folder), { encode });
  const failures = [chats.two, chats.one].map((chat) => failureOf(generate({ ...jobFor(chat), cacheSalt: "mine" })));
  const { tokens } = await generate(jobOf([5, 6, 7], 4));
  waits[0].reject(new Error("damaged"));
  assert.match(await failures[0], /damaged/);
  assert.equal(waits.map(({ salt, signal }) => [salt, signal.aborted]).slice(1), [
    ["mine", true],
    ["mine", false],
  ]);
  waits[2].resolve({ embeddings: new Float32Array(3), deepstack: [] });
  assert.match(await failures[1], /images\[0\]: .* don't fit/);
  assert.equal((await generate(jobOf([5, 6, 7], 4))).tokens, tokens);
});

test("a cancel stops the encoding", async () => {
  const { folder, chats, jobFor } = await modelOf("idefics3");
  const [signals, reports] = [[], []];
  const encode = (_image, _salt, signal) => {
    signals.push(signal);
    return new Promise((_, reject) => signal.addEventListener("abort", () => reject(signal.reason)));
  };
  const loop = new EngineLoop(await runnerOf(folder), { onStep: (some) => reports.push(...some) }, { encode });
  loop.start(0, jobFor(chats.one));
  loop.cancel(0);
  await new Promise(setImmediate);
  assert.equal([signals.map(({ aborted }) => aborted), reports], [[true], []]);
});

test("a model without a vision half refuses an image", async () => {
  const { chats, jobFor, encoder } = await modelOf("idefics3");
  const generate = loopOf(await runnerOf(fixture("smollm2")), encoder);
  assert.match(await failureOf(generate(jobFor(chats.one))), /images\[0\]: this model takes no images/);
});

test.run();
