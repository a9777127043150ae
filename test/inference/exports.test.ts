import { cpSync, rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { openDecoder } from "../../inference/engine/open.ts";
import { Graph } from "../../inference/onnx/graph.ts";
import { failureOf, folderWith } from "../support/hub.ts";
import { errorFromPyTorch, fixture, gapFromPyTorch, graphOf, variant } from "./support.ts";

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
    const gap = await gapFromPyTorch(await graphOf(fixture("exported"), dtype), "smollm2");
    assert.ok(gap < tolerance, `off by ${gap}`);
  });
}

for (const [dtype, tolerance] of Object.entries({ q8: 0.3, q4: 0.5 })) {
  test(`optimum's export in ${dtype} stays near PyTorch's logits`, async () => {
    const error = await errorFromPyTorch(await graphOf(fixture("exported"), dtype), "smollm2");
    assert.ok(error > 1e-3 && error < tolerance, `a relative error of ${error}`);
  });
}

test("a hybrid's states start at zero, carry on, and all start again when the prompt is rewritten", async () => {
  const decoder = await openDecoder(await graphOf(folderWith({ "model.onnx": hybridGraph() })), "cpu");
  const statesAfter = async (...ids) => [...(await decoder.logitsAfter(ids))];
  assert.equal(await statesAfter(1), [0, 1, 1, 1]);
  assert.equal(await statesAfter(1, 2, 4), [2, 4, 7, 1, 2, 4]);
  assert.equal(await statesAfter(1, 2, 8), [2, 8, 11, 1, 2, 8]);
  await decoder.release();
});

test("an export serves a model whose safetensors are refused", async () => {
  const folder = variant("smollm2", { "config.json": { model_type: "other" } });
  cpSync(fixture("exported/onnx"), join(folder, "onnx"), { recursive: true });
  assert.is(await graphOf(folder), join(folder, "onnx/model.onnx"));
});

test("a missing precision and missing external data are named", async () => {
  const folder = variant("exported");
  rmSync(join(folder, "onnx/model_q4.onnx"));
  assert.match(await failureOf(graphOf(folder, "q4")), /no q4 ONNX file. It has: fp32, fp16, q8/);
  rmSync(join(folder, "onnx/model.onnx_data"));
  assert.match(await failureOf(openDecoder(await graphOf(folder), "cpu")), /model\.onnx_data/);
});

test.run();
