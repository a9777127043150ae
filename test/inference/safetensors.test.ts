import { readdirSync, readFileSync, rmSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { fromFloat16, toFloat16 } from "../../inference/onnx/float16.ts";
import { failureOf, folderWith } from "../support/hub.ts";
import {
  dataOf,
  errorFromPyTorch,
  FAMILIES,
  fixture,
  gapFromPyTorch,
  gapOfVariation,
  largestGap,
  recorded,
  variant,
} from "./support.ts";

for (const family of FAMILIES) {
  test(`${family} matches PyTorch's logits, with a cache that is owned and one that is returned`, async () => {
    for (const cache of ["owned", "returned"]) {
      const gap = await gapFromPyTorch(fixture(family), family, { cache });
      assert.ok(gap < 1e-3, `${cache} is off by ${gap}`);
    }
  });

  for (const [name, variation] of Object.entries(recorded(family, "expected.json").variations ?? {})) {
    test(`${family} matches PyTorch's logits with ${name}`, async () => {
      const gap = await gapOfVariation(family, variation);
      assert.ok(gap < 1e-3, `off by ${gap}`);
    });
  }

  test(`${family} stays near PyTorch in fp16`, async () => {
    const error = await errorFromPyTorch(fixture(family), family, { dtype: "fp16" });
    assert.ok(error < 0.003, `off by ${error}`);
  });
}

test("each lower precision is smaller than the one above it", async () => {
  // Each tensor starts a page of the file, so in a tiny model the padding's zeros outweigh the weights.
  const size = async (dtype) => readFileSync(await dataOf(fixture("qwen3"), dtype)).filter(Boolean).length;
  const sizes = [];
  for (const dtype of ["fp32", "q8", "q4"]) sizes.push(await size(dtype));
  assert.ok(sizes[0] > sizes[1] && sizes[1] > sizes[2], sizes.join(", "));
  const fileSize = async (dtype) => statSync(await dataOf(fixture("qwen3"), dtype)).size;
  assert.ok((await fileSize("fp16")) < (await fileSize("fp32")));
});

test("an output layer that differs from the embedding is used, though the config ties them", async () => {
  const folder = variant("llama", { "config.json": { tie_word_embeddings: true } });
  assert.ok((await gapFromPyTorch(folder, "llama")) < 1e-3);
});

test("float16 keeps every value that it can hold, and rounds ties to even", () => {
  const halves = Uint16Array.from({ length: 65536 }, (_, bits) => bits).filter((bits) => (bits & 0x7fff) <= 0x7c00);
  assert.equal(toFloat16(fromFloat16(halves)), halves);
  const rounded = fromFloat16(toFloat16(Float32Array.of(2049, 2051, 1.5 * 2 ** -24, 65519)));
  assert.is(largestGap(rounded, [2048, 2052, 2 ** -23, 65504]), 0);
});

test("what isn't implemented is refused by name", async () => {
  for (const [change, message] of [
    [{ model_type: "gemma2" }, /model_type "gemma2" is not supported/],
    [{ architectures: ["LlamaForSequenceClassification"] }, /LlamaForSequenceClassification/],
    [{ rope_scaling: { rope_type: "dynamic", factor: 4 } }, /rope_type "dynamic"/],
    [{ rope_scaling: { type: "longrope", short_factor: [1] } }, /short_factor must be a list of 8 numbers/],
    [{ model_type: "phi3", partial_rotary_factor: 0.2 }, /partial_rotary_factor 0.2/],
    [{ model_type: "granitemoehybrid", layer_types: ["mamba", "attention"] }, /layer_types \["mamba"/],
    [{ model_type: "granitemoehybrid", layer_types: ["attention", "attention"] }, /num_local_experts 8/],
    [{ model_type: "mistral3", text_config: { model_type: "mistral4" } }, /text_config .*model_type "mistral4"/],
    [{ model_type: "mistral3", quantization_config: { quant_method: "gptq" } }, /quantization_config .*gptq/],
    [{ is_causal: false }, /is_causal false/],
    [{ hidden_act: "gelu" }, /hidden_act "gelu"/],
    [{ partial_rotary_factor: 0.5 }, /partial_rotary_factor 0.5/],
    [{ quantization_config: { quant_method: "awq" } }, /quantization_config .*awq/],
    [{ head_dim: 20 }, /head_dim 20/],
    [{ vocab_size: "many" }, /vocab_size must be a positive number, not "many"/],
    [{ intermediate_size: 64 }, /gate_proj.weight has shape \[48,32\], but config.json calls for \[64,32\]/],
    [{ num_hidden_layers: 3 }, /lack the tensor model.layers.2/],
  ]) {
    assert.match(await failureOf(dataOf(variant("llama", { "config.json": change }))), message);
  }
});

test("a config may hold Python's Infinity, though not as a size", async () => {
  const folder = variant("llama");
  const config = readFileSync(join(folder, "config.json"), "utf8");
  writeFileSync(join(folder, "config.json"), config.replace("{", '{"time_step_limit": [0.0, Infinity],'));
  assert.ok((await gapFromPyTorch(folder, "llama")) < 1e-3);
  writeFileSync(join(folder, "config.json"), config.replace("5000.0", "Infinity"));
  assert.match(await failureOf(dataOf(folder)), /rope_theta must be a positive number, not Infinity/);
});

test("damaged and missing weights are explained", async () => {
  const folder = variant("llama");
  const weights = join(folder, "model.safetensors");
  truncateSync(weights, 30_000);
  assert.match(await failureOf(dataOf(folder)), /model.safetensors as safetensors: the file is cut short/);
  writeFileSync(weights, "version https://git-lfs.github.com/spec/v1\n");
  assert.match(await failureOf(dataOf(folder)), /git lfs pull/);

  const sharded = variant("mistral");
  rmSync(join(sharded, "model-00002-of-00003.safetensors"));
  assert.match(await failureOf(dataOf(sharded)), /lists model-00002-of-00003.safetensors, which is missing/);
  assert.match(await failureOf(dataOf(folderWith({ "pytorch_model.bin": "" }))), /found pytorch_model.bin/);
});

test("a graph is built once, and again when its weights change or its files go", async () => {
  const folder = variant("llama");
  const first = await dataOf(folder);
  const builtAt = statSync(first).mtimeMs;
  assert.is(statSync(await dataOf(folder)).mtimeMs, builtAt);

  rmSync(first);
  assert.ok((await gapFromPyTorch(folder, "llama")) < 1e-3);

  const weights = join(folder, "model.safetensors");
  writeFileSync(weights, readFileSync(weights).fill(0, 60_000));
  const second = await dataOf(folder);
  assert.ok((await gapFromPyTorch(folder, "llama")) > 0.1);
  assert.is(readdirSync(dirname(dirname(second))).length, 1);
});

test("a build that fails halfway leaves nothing behind", async () => {
  const folder = variant("llama");
  const slot = dirname(dirname(await dataOf(folder)));
  const before = readdirSync(slot);
  writeFileSync(
    join(folder, "config.json"),
    JSON.stringify({ ...recorded("llama", "config.json"), num_hidden_layers: 3 }),
  );
  assert.match(await failureOf(dataOf(folder)), /lack the tensor/);
  assert.equal(readdirSync(slot), before);
});

test.run();
