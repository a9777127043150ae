import { InferenceSession } from "onnxruntime-node";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { openDecoder } from "../../inference/engine/open.ts";
import { Decoder } from "../../inference/engine/runners/decoder.ts";
import { planInputs } from "../../inference/engine/runners/export-inputs.ts";
import { failureOf } from "../support/hub.ts";
import { testIf } from "../support/needs.ts";
import { fixture, graphOf, largestGap, recorded } from "./support.ts";

const { ids, steps: recordedSteps } = recorded("smollm2", "expected.json");
const input = (name, type, shape) => ({ name, type, shape, isTensor: true });
const IDS = input("input_ids", "int64", ["batch", "sequence"]);
const KEY = input("past_key_values.0.key", "float32", ["batch", 2, "past_sequence_length", "kv_cache_dim"]);
const signature = (...inputs) => ({
  inputMetadata: inputs,
  outputNames: ["logits", "present.0.key"],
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

testIf(process.platform === "linux", "Linux")("auto passes over a GPU provider that fails", async () => {
  const graph = await graphOf(fixture("smollm2"));
  // On Windows auto starts with DirectML, which Linux lacks.
  Object.defineProperty(process, "platform", { value: "win32" });
  const opening = openDecoder(graph, "auto");
  Object.defineProperty(process, "platform", { value: "linux" });
  const decoder = await opening;
  assert.match(decoder.device, process.env.VK_ICD_FILENAMES ? /^webgpu$/ : /^(cpu|webgpu)$/);
  const [{ length, logits }] = recordedSteps;
  assert.ok(largestGap(await decoder.logitsAfter(ids.slice(0, length)), logits) < 1e-3);
  await decoder.release();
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
