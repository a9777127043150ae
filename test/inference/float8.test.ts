// scripts/record_float8.py has recorded what transformers makes of these files.
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { loadModel } from "../../inference/model/load.ts";
import { fromE4m3, fromE5m2, rowScaler } from "../../inference/weights/float8.ts";
import { failureOf, withHub } from "../support/hub.ts";
import { root } from "../support/needs.ts";
import { dataOf, fixture, largestGap, predictorOf, recorded, runnerOf, variant } from "./support.ts";

const float8 = (name) => join(root, "test/fixtures/float8", name);
const { values, cases } = JSON.parse(readFileSync(float8("expected.json"), "utf8"));

function folderOf(name) {
  const { family, quantization_config } = cases[name];
  const folder = variant(family, { "config.json": { quantization_config } });
  cpSync(float8(`${name}.safetensors`), join(folder, "model.safetensors"));
  return folder;
}

test("every byte has PyTorch's value", () => {
  const { buffer } = Uint8Array.from({ length: 256 }, (_, byte) => byte);
  const numbers = (texts) => texts.map((text) => String(Number(text.replace("inf", "Infinity"))));
  assert.equal([...fromE4m3(buffer)].map(String), numbers(values.e4m3));
  assert.equal([...fromE5m2(buffer)].map(String), numbers(values.e5m2));
});

for (const [name, { family, steps }] of Object.entries(cases)) {
  test(`FP8 with scales for ${name} matches PyTorch's logits`, async () => {
    const runner = await runnerOf(folderOf(name));
    const [{ length, logits }] = steps;
    const gap = largestGap(await predictorOf(runner)(recorded(family, "expected.json").ids.slice(0, length)), logits);
    await runner.release();
    assert.ok(gap < 1e-3, `off by ${gap}`);
  });
}

test("a last block may be short, rows may come in pieces, and a stack has scales for each expert", () => {
  const ones = (length) => new Float32Array(length).fill(1);
  const scales = Float32Array.of(1, 2, 3, 4);
  assert.equal([...rowScaler([6, 3], scales, [2, 2])(ones(9), 3)], [1, 1, 2, 3, 3, 4, 3, 3, 4]);
  assert.equal([...rowScaler([2, 2, 2], scales, [2, 2, 1])(ones(6), 1)], [2, 2, 3, 3, 4, 4]);
  assert.is(rowScaler([2, 8], scales, [4, 1]), undefined);
});

test("8-bit weights with no scales are refused", async () => {
  const folder = folderOf("channels");
  const path = join(folder, "model.safetensors");
  writeFileSync(path, readFileSync(path, "latin1").replace("weight_scale", "weight_other"), "latin1");
  assert.match(await failureOf(dataOf(folder)), /lack the scales/);
});

const compressed = cases.channels.quantization_config;
const withWeights = (changes) => ({
  ...compressed,
  config_groups: { group_0: { weights: { ...compressed.config_groups.group_0.weights, ...changes } } },
});

test("ModelOpt's files, and other quantizations, are refused before the weights are downloaded", async () => {
  const usual = Object.fromEntries(
    ["model.safetensors", "tokenizer.json", "tokenizer_config.json"].map((name) => [
      name,
      readFileSync(fixture("llama", name)),
    ]),
  );
  for (const [quantization_config, files, message] of [
    [undefined, { "hf_quant_config.json": '{"quantization": {"quant_algo": "FP8"}}' }, /ModelOpt/],
    [{ quant_method: "modelopt" }, {}, /"modelopt" is not supported/],
    [{ quant_algo: "NVFP4", producer: { name: "modelopt" } }, {}, /"modelopt" is not supported/],
    [{ quant_method: "fp8", weight_block_size: [96, 128] }, {}, /weight_block_size/],
    [{ ...compressed, format: "pack-quantized" }, {}, /format "pack-quantized"/],
    [{ ...compressed, transform_config: { config_groups: {} } }, {}, /transform_config/],
    [withWeights({ type: "int" }), {}, /type "int"/],
  ]) {
    const config = JSON.stringify({ ...recorded("llama", "config.json"), quantization_config });
    await withHub({ ...usual, ...files, "config.json": config }, async (hub) => {
      assert.match(await failureOf(loadModel(hub.id, { device: "cpu" })), message);
      assert.not.ok(hub.downloads.includes("model.safetensors"));
    });
  }
});

test.run();
