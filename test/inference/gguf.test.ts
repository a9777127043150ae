// scripts/record_gguf.py has recorded what llama.cpp makes of these files.
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { loadModel, loadTokenizer } from "../../dist/inference.js";
import { Encoder } from "../../inference/tokenizer/encoder.ts";
import { ggufVocabulary } from "../../inference/tokenizer/gguf/vocabulary.ts";
import { withSpecialTokens } from "../../inference/tokenizer/post-processor.ts";
import { dequantize, ENCODINGS, unpackGroups } from "../../inference/weights/gguf/encodings.ts";
import { layoutOf, repack } from "../../inference/weights/gguf/repack.ts";
import { ggufWith } from "../sources/gguf-file.ts";
import { failureOf, folderWith, withHub } from "../support/hub.ts";
import { root, testIf } from "../support/needs.ts";
import { largestGap, predictorOf, recorded, runnerOf } from "./support.ts";

const gguf = (name = "") => join(root, "test/fixtures/gguf", name);
const json = (name) => JSON.parse(readFileSync(gguf(`${name}.json`), "utf8"));
const MODELS = readdirSync(gguf()).flatMap((name) => /(.+)\.gguf$/.exec(name)?.[1] ?? []);
const { CHATC_LLAMA_SERVER } = process.env;
const llamaTest = testIf(CHATC_LLAMA_SERVER, "llama.cpp's programs, beside CHATC_LLAMA_SERVER");
const request = { messages: [{ role: "user", content: "hello there" }] };

async function logprobsOf(path, name, setup = {}) {
  const runner = await runnerOf(path, setup);
  const logitsAfter = predictorOf(runner);
  const rows = [];
  for (const { length } of json(name)) {
    const logits = [...(await logitsAfter(recorded(name, "expected.json").ids.slice(0, length)))];
    const total = Math.log(logits.reduce((sum, logit) => sum + Math.exp(logit), 0));
    rows.push(...logits.map((logit) => logit - total));
  }
  await runner.release();
  return rows;
}

for (const name of MODELS) {
  test(`${name} gives llama.cpp's probabilities`, async () => {
    const expected = json(name).flatMap(({ logprobs }) => logprobs);
    const gap = largestGap(await logprobsOf(gguf(`${name}.gguf`), name), expected);
    // llama.cpp looks GELU up in a table of 16-bit floats.
    assert.ok(gap < (name.startsWith("gemma") ? 0.03 : 2e-3), `off by ${gap}`);
  });
}

for (const [name, { type, blocks, values }] of Object.entries(json("encodings"))) {
  test(`${name} is read as the gguf package reads it, and repacked without loss`, () => {
    const encoding = ENCODINGS.get(type);
    const groups = unpackGroups(encoding, new Uint8Array(Buffer.from(blocks, "base64")));
    const expected = [...new Float32Array(new Uint8Array(Buffer.from(values, "base64")).buffer)];
    const rounding = 1e-6 * Math.max(...expected.map(Math.abs));
    assert.ok(largestGap(dequantize(encoding, groups), expected) <= rounding);
    const [{ bits, blockSize }, { codes, scales, offsets }] = [layoutOf(encoding), repack(encoding, groups)];
    const repacked = expected.map((_, i) => {
      const [code, block] = [bits === 8 ? codes[i] : (codes[i >> 1] >> (4 * (i % 2))) & 15, Math.floor(i / blockSize)];
      return (code - 2 ** (bits - 1)) * scales[block] + (offsets?.[block] ?? 0);
    });
    assert.ok(largestGap(repacked, expected) <= rounding);
  });
}

for (const [name, type] of [
  ["llama", "Q8_0"],
  ["llama", "Q4_0"],
  ["llama", "Q5_1"],
  ["qwen3-moe", "Q4_1"],
  ["gemma4", "Q8_0"],
  ["qwen3_5", "Q5_0"],
]) {
  llamaTest(`${name} in ${type} runs on its own blocks as on the floats that they stand for`, async () => {
    const path = join(folderWith(), "model.gguf");
    const quantize = join(dirname(CHATC_LLAMA_SERVER), "llama-quantize");
    execFileSync(quantize, ["--pure", gguf(`${name}.gguf`), path, type, "1"], { stdio: "ignore" });
    const floats = await logprobsOf(path, name, { dtype: "fp32" });
    for (const isBytewise of [false, true]) {
      const kept = await logprobsOf(path, name, { isBytewise });
      // The kernels for blocks round activations to 8 bits.
      const error = Math.hypot(...kept.map((value, i) => value - floats[i])) / Math.sqrt(kept.length);
      assert.ok(error > 0 && error < 0.08, `${isBytewise ? "bytewise" : "packed"} blocks are off by ${error}`);
    }
  });
}

test("each kind of tokenizer gives llama.cpp's ids", () => {
  const { text, kinds } = json("tokenizers");
  for (const { shared, cases } of kinds) {
    for (const { variations, ids } of cases) {
      for (const changes of variations) {
        const vocabulary = ggufVocabulary({ label: "x.gguf", metadata: { ...shared, ...changes }, tensors: [] }, []);
        const encoded = withSpecialTokens(new Encoder(vocabulary).encode(text), vocabulary.postProcessor);
        assert.equal(encoded, ids, JSON.stringify(changes).slice(0, 100));
      }
    }
  }
});

test("a file alone gives the template, the tokenizer and the reply of the model that it was made from", async () => {
  const { prompt, text } = recorded("granite", "expected.json").chat;
  const tokenizer = await loadTokenizer(gguf("granite.gguf"));
  assert.equal(tokenizer.encode({ ...request, add_generation_prompt: true }).ids, prompt);
  const model = await loadModel(gguf("granite.gguf"), { device: "cpu" });
  const { message } = await model.generate(request, { maxNewTokens: 24 }).finally(() => model.dispose());
  assert.is(message.content, text);
});

test("a tag chooses among a repository's files, and only that one is fetched", () => {
  const files = {
    "tiny-Q4_K_M.gguf": readFileSync(gguf("granite.gguf")),
    "tiny-Q8_0.gguf": readFileSync(gguf("llama.gguf")),
  };
  return withHub(files, async (hub) => {
    const model = await loadModel(`${hub.id}:Q4_K_M`, { device: "cpu" });
    const { message } = await model.generate(request, { maxNewTokens: 24 }).finally(() => model.dispose());
    assert.is(message.content, recorded("granite", "expected.json").chat.text);
    assert.equal([...new Set(hub.downloads)], ["tiny-Q4_K_M.gguf"]);
    assert.match(await failureOf(loadModel(`${hub.id}:Q2_K`)), /No GGUF file is named Q2_K.*tiny-Q8_0\.gguf/);
    assert.match(await failureOf(loadModel(hub.id)), /:Q4_K_M/);
  });
});

test("what can't be run is refused by name", async () => {
  const failureFrom = (bytes) =>
    failureOf(loadModel(join(folderWith({ "x.gguf": bytes }), "x.gguf"), { device: "cpu" }));
  assert.match(await failureFrom(ggufWith({ "general.architecture": "mamba" })), /"mamba" is not supported/);
  assert.match(await failureFrom(readFileSync(gguf("llama.gguf")).subarray(0, -999)), /cut short/);
});

test.run();
