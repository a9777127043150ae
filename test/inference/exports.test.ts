import { cpSync, rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { planInputs } from "../../inference/engine/runners/export-inputs.ts";
import { Graph } from "../../inference/onnx/graph.ts";
import { failureOf, folderWith } from "../support/hub.ts";
import { errorFromPyTorch, fixture, gapFromPyTorch, predictorOf, runnerOf, variant, weightsOf } from "./support.ts";

/**
 * A graph with the three states of a hybrid model, under the names that exporters use. Its "logits" show them: the
 * last two ids from the convolution's window, their sum from the recurrence, and all of them from attention's keys.
 */
function hybridGraph() {
  const graph = new Graph();
  const state = (past, present, shape, next) => {
    const value = next(graph.input(past, "float32", shape));
    const grown = shape.map((size) => (size === "past_length" ? "total_length" : size));
    graph.node("Identity", [value], [graph.output(present, "float32", grown)]);
    return graph.reshape(value, 1, 1, -1);
  };
  const ids = graph.cast(graph.input("input_ids", "int64", ["batch", "sequence"]), "float32");
  const append = (past, axis, ...shape) => graph.apply("Concat", [past, graph.reshape(ids, ...shape)], { axis });
  const states = [
    state("past_conv.0", "present_conv.0", ["batch", 1, 2], (past) =>
      graph.apply("Slice", [append(past, 2, 1, 1, -1), graph.integers(-2), graph.integers(1e9), graph.integers(2)]),
    ),
    state("past_ssm.0", "present_ssm.0", ["batch", 1, 1, 1], (past) =>
      graph.apply("Add", [past, graph.apply("ReduceSum", [ids])]),
    ),
    state("past_key_values.1.key", "present.1.key", ["batch", 1, "past_length", 1], (past) =>
      append(past, 2, 1, 1, -1, 1),
    ),
  ];
  graph.node("Concat", states, [graph.output("logits", "float32", [1, 1, "vocabulary"])], { axis: 2 });
  return graph.encode();
}

for (const [dtype, tolerance] of Object.entries({ fp32: 1e-3, fp16: 0.03 })) {
  test(`optimum's export in ${dtype} matches PyTorch's logits`, async () => {
    const gap = await gapFromPyTorch(fixture("exported"), "smollm2", { dtype });
    assert.ok(gap < tolerance, `off by ${gap}`);
  });
}

for (const [dtype, tolerance] of Object.entries({ q8: 0.3, q4: 0.5 })) {
  test(`optimum's export in ${dtype} stays near PyTorch's logits`, async () => {
    const error = await errorFromPyTorch(fixture("exported"), "smollm2", { dtype });
    assert.ok(error > 1e-3 && error < tolerance, `a relative error of ${error}`);
  });
}

test("a hybrid's states start at zero, carry on, and all start again when the prompt is rewritten", async () => {
  const runner = await runnerOf(folderWith({ "model.onnx": hybridGraph() }));
  const logitsAfter = predictorOf(runner);
  const statesAfter = async (...ids) => [...(await logitsAfter(ids))];
  assert.equal(await statesAfter(1), [0, 1, 1, 1]);
  assert.equal(await statesAfter(1, 2, 4), [2, 4, 7, 1, 2, 4]);
  assert.equal(await statesAfter(1, 2, 8), [2, 8, 11, 1, 2, 8]);
  await runner.release();
});

test("an export serves a model whose safetensors are refused", async () => {
  const folder = variant("smollm2", { "config.json": { model_type: "other" } });
  cpSync(fixture("exported/onnx"), join(folder, "onnx"), { recursive: true });
  assert.is(await weightsOf(folder), join(folder, "onnx/model.onnx"));
});

test("a missing precision and missing external data are named", async () => {
  const folder = variant("exported");
  rmSync(join(folder, "onnx/model_q4.onnx"));
  assert.match(await failureOf(weightsOf(folder, "q4")), /no q4 ONNX file. It has: fp32, fp16, q8/);
  rmSync(join(folder, "onnx/model.onnx_data"));
  assert.match(await failureOf(runnerOf(folder)), /model\.onnx_data/);
});

const input = (name, type, shape) => ({ name, type, shape, isTensor: true });
const IDS = input("input_ids", "int64", ["batch", "sequence"]);
const KEY = input("past_key_values.0.key", "float32", ["batch", 2, "past_sequence_length", "kv_cache_dim"]);
const signature = (...inputs) => ({
  inputMetadata: inputs,
  outputNames: ["logits", "present.0.key"],
});

test("a GPU takes an export's 16-bit file unless another is asked for", async () => {
  assert.match(await weightsOf(fixture("exported"), undefined, false), /model_fp16.onnx$/);
  assert.match(await weightsOf(fixture("exported"), "fp32", false), /model.onnx$/);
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
