import { cpSync } from "node:fs";
import { join } from "node:path";
import { InferenceSession, Tensor } from "onnxruntime-node";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { Decoder } from "../../inference/decoding/decoder.ts";
import { planInputs } from "../../inference/decoding/inputs.ts";
import { failureOf } from "../support/hub.ts";
import { fixture, gapFromPyTorch, graphOf, largestGap, recorded, variant } from "./support.ts";

const { ids } = recorded("smollm2", "expected.json");
const input = (name, type, shape) => ({ name, type, shape, isTensor: true });
const IDS = input("input_ids", "int64", ["batch", "sequence"]);
const KEY = input("past_key_values.0.key", "float32", ["batch", 2, "past_sequence_length", "kv_cache_dim"]);
const signature = (...inputs) => ({
  inputMetadata: inputs,
  outputNames: ["logits", "present.0.key", "present_conv.0"],
});

/** A decoder of the tiny model, and how many tokens each of its runs was given. */
async function watchedDecoder(afterRun = () => {}) {
  const session = await InferenceSession.create(await graphOf(fixture("smollm2")));
  const run = session.run.bind(session);
  const runs = [];
  session.run = (feeds) => {
    runs.push(feeds.input_ids.size);
    return run(feeds).finally(afterRun);
  };
  return { decoder: new Decoder(session, "cpu"), runs };
}

test("PyTorch's ONNX exports match its logits", async () => {
  for (const [dtype, tolerance] of Object.entries({ fp32: 1e-3, fp16: 0.03 })) {
    const gap = await gapFromPyTorch(await graphOf(fixture("exported"), dtype), "smollm2");
    assert.ok(gap < tolerance, `${dtype} is off by ${gap}`);
  }
  assert.match(await failureOf(graphOf(fixture("exported"), "q4")), /no q4 ONNX file. It has: fp32, fp16/);
});

test("an export serves a model whose safetensors are refused", async () => {
  const folder = variant("smollm2", { "config.json": { model_type: "other" } });
  cpSync(fixture("exported/onnx"), join(folder, "onnx"), { recursive: true });
  assert.is(await graphOf(folder), join(folder, "onnx/model.onnx"));
});

test("a prompt runs in chunks, and only from where it leaves the cached tokens", async () => {
  const { decoder, runs } = await watchedDecoder();
  const rewritten = [...ids.slice(0, 200), ...ids.slice(0, 30)];
  await decoder.logitsAfter(ids);
  await decoder.logitsAfter([...ids, 7]);
  const reused = await decoder.logitsAfter(rewritten);
  assert.equal(runs, [128, 128, 44, 1, 30]);
  assert.ok(largestGap(reused, await (await watchedDecoder()).decoder.logitsAfter(rewritten)) < 1e-4);
});

test("an abort stops a prefill at the next chunk, and what was computed is kept", async () => {
  const controller = new AbortController();
  const { decoder, runs } = await watchedDecoder(() => controller.abort());
  assert.match(await failureOf(decoder.logitsAfter(ids, () => controller.signal.throwIfAborted())), /aborted/);
  assert.equal(runs, [128]);
  await decoder.logitsAfter(ids);
  assert.equal(runs, [128, 128, 44]);
});

test("a recurrent state starts at zero, carries on, and starts again when the prompt is rewritten", async () => {
  const summing = {
    ...signature(IDS, input("past_conv.0", "float32", ["batch", 1])),
    async run(feeds) {
      const sum = feeds.input_ids.data.reduce((all, id) => all + Number(id), feeds["past_conv.0"].data[0]);
      return {
        logits: new Tensor("float32", [sum], [1, 1, 1]),
        "present_conv.0": new Tensor("float32", [sum], [1, 1]),
      };
    },
  };
  const decoder = new Decoder(summing, "cpu");
  assert.is((await decoder.logitsAfter([1, 2]))[0], 3);
  assert.is((await decoder.logitsAfter([1, 2, 4]))[0], 7);
  assert.is((await decoder.logitsAfter([1, 2, 8]))[0], 11);
});

test("inputs take their types and shapes from the graph", () => {
  const optional = [
    input("position_ids", "int32", ["batch", "sequence"]),
    input("use_cache_branch", "bool", [1]),
    input("num_logits_to_keep", "int64", []),
  ];
  const { steps, states } = planInputs(signature(IDS, KEY, ...optional), 64);
  const fed = steps.map(({ make }) => make([5, 6], 3)).map(({ dims, data }) => [dims, [...data]]);
  assert.equal(fed.flat(), [[1, 2], [5n, 6n], [1, 2], [3, 4], [1], [1], [], [1n]]);
  assert.equal(states[0].empty().dims, [1, 2, 0, 64]);
});

test("a graph that can't be driven is refused by its input's name", () => {
  const embeds = input("inputs_embeds", "float32", ["batch", "sequence", 32]);
  assert.throws(() => planInputs(signature(embeds, KEY), 64), /can't feed the graph's input "inputs_embeds"/);
  assert.throws(() => planInputs(signature(IDS, KEY)), /"past_key_values.0.key": the size of its axis 3/);
  assert.throws(() => planInputs(signature(IDS)), /text-generation-with-past/);
});

test.run();
