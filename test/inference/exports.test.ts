import { cpSync, mkdirSync, readdirSync, rmSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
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

/** Embeds an id as itself, and as its double for the layers. */
function embeddingGraph(type, ...more) {
  const graph = new Graph();
  const ids = graph.reshape(graph.input("input_ids", "int64", ["batch", "sequence"]), 1, -1, 1);
  for (const name of more) graph.input(name, type, ["image_tokens", 1]);
  const perLayer = graph.reshape(graph.apply("Add", [ids, ids]), 1, -1, 1, 1);
  for (const [name, value] of Object.entries({ inputs_embeds: ids, per_layer_inputs: perLayer })) {
    graph.node("Identity", [graph.cast(value, type)], [graph.output(name, type)]);
  }
  return graph.encode();
}

/** The decoder of a split export. Its "logits" are all embeddings so far, then the step's other inputs. */
function splitDecoder(type) {
  const graph = new Graph();
  const embedded = graph.reshape(graph.input("inputs_embeds", type, ["batch", "sequence", 1]), 1, 1, -1, 1);
  const past = graph.input("past_key_values.0.key", type, ["batch", 1, "past_length", 1]);
  graph.node("Concat", [past, embedded], [graph.output("present.0.key", type)], { axis: 2 });
  const shown = [
    "present.0.key",
    graph.input("per_layer_inputs", type, ["batch", "sequence", 1, 1]),
    graph.input("position_ids", "int64", [3, "batch", "sequence"]),
  ].map((value) => graph.reshape(graph.cast(value, "float32"), 1, 1, -1));
  graph.node("Concat", shown, [graph.output("logits", "float32")], { axis: 2 });
  return graph.encode();
}

test("a split export's decoder gets the embedding graph's outputs in its own type, and positions in three parts", async () => {
  const genai = { model: { decoder: { filename: "text.onnx" }, embedding: { filename: "embedding.onnx" } } };
  for (const files of [
    { "onnx/decoder_model_merged.onnx": splitDecoder("float32"), "onnx/embed_tokens.onnx": embeddingGraph("float32") },
    { "decoder_model_merged_q4f16.onnx": splitDecoder("float16"), "embed_tokens.onnx": embeddingGraph("float32") },
    { "decoder_model_merged_q4.onnx": splitDecoder("float32"), "embed_tokens_fp16.onnx": embeddingGraph("float16") },
    {
      "genai_config.json": JSON.stringify(genai),
      "text.onnx": splitDecoder("float16"),
      "embedding.onnx": embeddingGraph("float16", "image_features"),
    },
  ]) {
    const runner = await runnerOf(folderWith(files));
    const logitsAfter = predictorOf(runner);
    assert.equal([...(await logitsAfter([5, 6]))], [5, 6, 10, 12, 0, 1, 0, 1, 0, 1]);
    assert.equal([...(await logitsAfter([5, 6, 7, 9]))], [5, 6, 7, 9, 14, 18, 2, 3, 2, 3, 2, 3]);
    assert.equal([...(await logitsAfter([5, 6, 7, 8]))], [5, 6, 7, 8, 16, 3, 3, 3]);
    await runner.release();
  }
});

test("a split export that lacks its embedding, or needs more than ids for it, is refused", async () => {
  const decoder = { "decoder_model_merged.onnx": splitDecoder("float32") };
  assert.match(await failureOf(runnerOf(folderWith(decoder))), /"inputs_embeds": no embed_tokens.onnx beside/);
  const needy = folderWith({ ...decoder, "embed_tokens.onnx": embeddingGraph("float32", "pixel_values") });
  assert.match(await failureOf(runnerOf(needy)), /input "pixel_values"/);
});

test("q4 and q4f16 each take their own files, and q4 takes the other's if it has none", async () => {
  const names = ["decoder_model_merged", "embed_tokens"].flatMap((stem) => [`${stem}_q4.onnx`, `${stem}_q4f16.onnx`]);
  const folder = folderWith(Object.fromEntries(names.map((name) => [name, ""])));
  async function chosen(dtype) {
    const { decoder, embedding } = await weightsOf(folder, dtype);
    return [basename(decoder), basename(embedding)];
  }
  assert.equal(await chosen("q4"), [names[0], names[2]]);
  assert.equal(await chosen("q4f16"), [names[1], names[3]]);
  rmSync(join(folder, names[0]));
  assert.equal(await chosen("q4"), [names[1], names[3]]);
});

test("the graph that genai_config.json names comes first, and is missed by name", async () => {
  const name = "tiny-cpu-int4-rtn.onnx";
  const folder = folderWith({ "genai_config.json": JSON.stringify({ model: { decoder: { filename: name } } }) });
  assert.match(await failureOf(weightsOf(folder)), `genai_config.json names ${name}, which is missing`);
  for (const file of [name, "model.onnx"]) writeFileSync(join(folder, file), "");
  for (const dtype of [undefined, "q4"]) assert.is((await weightsOf(folder, dtype)).decoder, join(folder, name));
});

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

test("a hybrid's states start at zero, carry on, and resume when the prompt is rewritten", async () => {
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
  assert.is((await weightsOf(folder)).decoder, join(folder, "onnx/model.onnx"));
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
  assert.match((await weightsOf(fixture("exported"), undefined, false)).decoder, /model_fp16.onnx$/);
  assert.match((await weightsOf(fixture("exported"), "fp32", false)).decoder, /model.onnx$/);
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

test("an export runs from a cache whose blobs are shared between repositories", async () => {
  const cache = folderWith();
  const snapshot = join(cache, "models--acme--tiny/snapshots", "a".repeat(40));
  const names = readdirSync(fixture("exported"), { recursive: true, encoding: "utf8" });
  for (const [index, name] of names.filter((one) => statSync(join(fixture("exported"), one)).isFile()).entries()) {
    const blob = join(cache, "blobs", `${index}`, "hash");
    cpSync(join(fixture("exported"), name), blob);
    mkdirSync(dirname(join(snapshot, name)), { recursive: true });
    symlinkSync(blob, join(snapshot, name));
  }
  const gap = await gapFromPyTorch(snapshot, "smollm2", { dtype: "fp32" });
  assert.ok(gap < 1e-3, `off by ${gap}`);
});

test.run();
