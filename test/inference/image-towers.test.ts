// The vision halves, against what scripts/record_vision_models.py has recorded from PyTorch.
import { cpSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { readArchitecture } from "../../inference/architectures/read-architecture.ts";
import { openImageEncoder } from "../../inference/engine/vision/encoder.ts";
import { FeatureCache } from "../../inference/engine/vision/feature-cache.ts";
import { TowerRunner } from "../../inference/engine/vision/tower-runner.ts";
import { hashOf, readPicture } from "../../inference/images/picture.ts";
import { pixelsOf } from "../../inference/images/pixels.ts";
import { readProcessor } from "../../inference/images/processor.ts";
import { precisionOf } from "../../inference/options/dtype.ts";
import { Config } from "../../inference/weights/config.ts";
import { Checkpoint } from "../../inference/weights/safetensors.ts";
import { towerName } from "../../inference/weights/tensor-names.ts";
import { badRequest } from "../../runtime/chat/request.ts";
import { openFiles } from "../../sources/open.ts";
import { folderWith } from "../support/hub.ts";
import { root } from "../support/needs.ts";
import { weightsOf } from "./support.ts";

const HIDDEN_SIZE = 32;
const path = (...parts) => join(root, "test/fixtures/vision", ...parts);
const json = (...parts) => JSON.parse(readFileSync(path(...parts), "utf8"));
const never = new AbortController().signal;
const failure = (promise) => promise.then(assert.unreachable, (error) => error);

async function setupOf(name) {
  const architecture = readArchitecture(new Config(json(name, "config.json"), "config.json"));
  const weights = {
    architecture,
    weightFiles: [path(name, "model.safetensors")],
    precision: precisionOf("fp32", true),
  };
  const processor = await readProcessor(await openFiles(path(name)));
  return { weights, vision: architecture.vision, processor, device: "cpu", threads: 1 };
}

function imageOf(bytes, tokens) {
  return { ...readPicture(bytes, "messages[0]"), hash: hashOf(bytes), places: Array(tokens).fill(0) };
}

function assertClose(actual, expected) {
  assert.is(actual.length, expected.length);
  const error = Math.max(...Array.from(expected, (value, at) => Math.abs(value - actual[at])));
  assert.ok(error < 1e-4, `off by ${error}`);
}

async function featuresOf(setup, file) {
  const runner = await TowerRunner.open(setup);
  return runner.encode(await pixelsOf(setup.processor, readPicture(readFileSync(file), "image")), async () => {});
}

for (const name of ["idefics3", "gemma3", "qwen3_vl", "qwen3_5"]) {
  test(`${name} gives PyTorch's features`, async () => {
    for (const [file, expected] of Object.entries(json(name, "expected.json").pictures)) {
      const { embeddings, deepstack } = await featuresOf(await setupOf(name), path(name, file));
      assertClose(embeddings, expected.embeddings);
      assert.is(deepstack.length, expected.deepstack.length);
      for (const [layer, features] of deepstack.entries()) assertClose(features, expected.deepstack[layer]);
    }
  });
}

test("a tower's tensors are found under each of their stored names", () => {
  const nests = ["vision_tower.vision_model", "model.vision_tower.vision_model", "model.vision_tower", "visual"];
  for (const nest of nests) assert.is(towerName(`${nest}.post_layernorm.bias`), "post_layernorm.bias");
  assert.is(towerName("model.multi_modal_projector.weight"), "multi_modal_projector.weight");
  assert.is(towerName("model.layers.0.mlp.up_proj.weight"), undefined);
});

function writeSafetensors(file, tensors) {
  let end = 0;
  const entries = tensors.map(([name, shape, values]) => {
    end += 4 * values.length;
    return [name, { dtype: "F32", shape, data_offsets: [end - 4 * values.length, end] }];
  });
  const header = Buffer.from(JSON.stringify(Object.fromEntries(entries)));
  const data = Float32Array.from(tensors.flatMap(([, , values]) => values));
  const length = BigUint64Array.of(BigInt(header.length));
  writeFileSync(file, Buffer.concat([Buffer.from(length.buffer), header, Buffer.from(data.buffer)]));
}

test("an adapter's changes to the vision half are merged", async () => {
  const module = "model.connector.modality_projection.proj";
  const stored = [...new Checkpoint([path("idefics3", "model.safetensors")]).read(`${module}.weight`, [32, 64])][0];
  const adapter = folderWith();
  const lora = { peft_type: "LORA", r: 1, lora_alpha: 1, target_modules: ["proj"] };
  writeFileSync(join(adapter, "adapter_config.json"), JSON.stringify(lora));
  // This adds the projection's first row to itself, which doubles each token's first feature.
  writeSafetensors(join(adapter, "adapter_model.safetensors"), [
    [`base_model.model.${module}.lora_A.weight`, [1, 64], [...stored.subarray(0, 64)]],
    [`base_model.model.${module}.lora_B.weight`, [32, 1], Array(32).fill(0).with(0, 1)],
  ]);
  const weights = await weightsOf(path("idefics3"), "fp32", true, adapter);
  const { embeddings } = await featuresOf({ ...(await setupOf("idefics3")), weights }, path("idefics3", "wide.png"));
  const base = json("idefics3", "expected.json").pictures["wide.png"].embeddings;
  assertClose(
    embeddings,
    base.map((value, at) => (at % HIDDEN_SIZE ? value : 2 * value)),
  );
});

test("a key that isn't implemented is named, and leaves the text half", () => {
  const config = json("gemma3", "config.json");
  config.vision_config.hidden_act = "relu";
  const { vision, visionRefusal, hiddenSize } = readArchitecture(new Config(config, "config.json"));
  assert.equal([vision, hiddenSize], [undefined, HIDDEN_SIZE]);
  assert.match(visionRefusal, 'hidden_act "relu" is not supported');
});

test("tiles that are alike are computed once, and an encoding can stop between tiles", async () => {
  const runner = await TowerRunner.open(await setupOf("idefics3"));
  const { session } = runner;
  const run = session.run.bind(session);
  let runs = 0;
  session.run = (feeds) => ++runs && run(feeds);
  const size = 3 * 16 * 16;
  const pixels = {
    values: new Float32Array(3 * size).fill(1).fill(0.5, 2 * size - 1, 2 * size),
    shape: [3, 3, 16, 16],
  };
  const { embeddings } = await runner.encode(pixels, async () => {});
  const [first, second, third] = [0, 1, 2].map((tile) => embeddings.slice(tile * 128, (tile + 1) * 128));
  assert.equal([runs, third], [2, first]);
  assert.not.equal(second, first);
  await failure(runner.encode(pixels, async () => runs > 2 && Promise.reject(new Error("stop"))));
  assert.is(runs, 3);
});

test("the encoder converts at the first image, in a thread that outlasts a damaged file and an abort", async () => {
  const folder = folderWith();
  cpSync(path("gemma3"), folder, { recursive: true });
  const setup = await setupOf("gemma3");
  setup.weights.weightFiles = [join(folder, "model.safetensors")];
  const slots = () => readdirSync(process.env.CHATC_CACHE, { recursive: true }).length;
  const before = slots();
  const encoder = openImageEncoder(setup);
  try {
    const bytes = readFileSync(path("gemma3", "wide.png"));
    const damaged = await failure(encoder.encode(imageOf(bytes.subarray(0, 90), 9), "", never));
    assert.equal([damaged.kind, damaged.message.startsWith("messages[0]"), slots()], ["request", true, before]);

    const controller = new AbortController();
    const aborted = failure(encoder.encode(imageOf(bytes, 9), "", controller.signal));
    setImmediate(() => controller.abort());
    assert.is((await aborted).name, "AbortError");
    const { embeddings } = await encoder.encode(imageOf(bytes, 9), "", never);
    assertClose(embeddings, json("gemma3", "expected.json").pictures["wide.png"].embeddings);
    assert.ok(slots() > before);
  } finally {
    await encoder.release();
  }
});

const features = () => ({ embeddings: new Float32Array(4), deepstack: [] });

test("features are remembered by salt and hash, within a size", async () => {
  const computed = [];
  const cache = new FeatureCache(async ({ hash }) => computed.push(hash) && features(), 32);
  for (const [hash, salt = ""] of [["a"], ["a"], ["b"], ["a"], ["a", "other"], ["a"], ["b"]]) {
    await cache.get({ hash }, salt, never);
  }
  assert.equal(computed, ["a", "b", "a", "b"]);
});

test("an encoding is shared, and stops only when all who wait for it have left", async () => {
  const signals = [];
  const cache = new FeatureCache((_, signal) => new Promise(() => signals.push(signal)));
  const callers = [new AbortController(), new AbortController()];
  const calls = callers.map(({ signal }) => failure(cache.get({ hash: "a" }, "", signal)));
  for (const [index, caller] of callers.entries()) {
    caller.abort();
    await calls[index];
    assert.equal(
      signals.map(({ aborted }) => aborted),
      [index === 1],
    );
  }
});

test("a shared encoding's error names each caller's own field", async () => {
  const cache = new FeatureCache(async ({ field }) => badRequest(`${field} is damaged`));
  const errors = await Promise.all(["one", "two"].map((field) => failure(cache.get({ hash: "a", field }, "", never))));
  assert.equal(
    errors.map(({ message }) => message),
    ["one is damaged", "two is damaged"],
  );
});

test.run();
