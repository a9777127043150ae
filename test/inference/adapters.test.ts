import { cpSync, readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { convert } from "../../inference/architectures/convert.ts";
import { loadModel } from "../../inference/model/load.ts";
import { openModel } from "../../inference/model/open-model.ts";
import { openDataFile } from "../../inference/onnx/data-file.ts";
import { openTokenizer } from "../../inference/tokenizer/tokenizer.ts";
import { openServed } from "../../server/sources.ts";
import { openFiles } from "../../sources/open.ts";
import { failureOf, folderWith, withHub } from "../support/hub.ts";
import { fixture, largestGap, predictorOf, recorded, runnerOf, variant, weightsOf } from "./support.ts";

const ADAPTERS = "../adapters";
const expectedOf = (name) => recorded(ADAPTERS, name, "expected.json");

/** A copy of an adapter that names its base by a whole path, with keys of its config changed and files added. */
function adapterWith(name, keys = {}, files = {}) {
  const base_model_name_or_path = fixture(expectedOf(name).base);
  const folder = variant(join(ADAPTERS, name), { "adapter_config.json": { base_model_name_or_path, ...keys } });
  cpSync(folderWith(files), folder, { recursive: true });
  return folder;
}

/** Changes the names in an adapter's safetensors. */
function renameTensors(folder, rename) {
  const path = join(folder, "adapter_model.safetensors");
  const file = readFileSync(path);
  const end = 8 + file.readUInt32LE();
  const header = Buffer.from(rename(file.subarray(8, end).toString()));
  file.writeUInt32LE(header.length);
  writeFileSync(path, Buffer.concat([file.subarray(0, 8), header, file.subarray(end)]));
  return folder;
}

async function gapFromPeft(name, source, adapter) {
  const { ids, steps } = expectedOf(name);
  const runner = await runnerOf(source, { adapter });
  const logits = await predictorOf(runner)(ids);
  await runner.release();
  return largestGap(logits, steps[0].logits);
}

const converted = async (source, adapter) => convert(await weightsOf(source, undefined, true, adapter)).folder;

for (const name of readdirSync(fixture(ADAPTERS))) {
  test(`the adapter ${name} gives PEFT's logits`, async () => {
    const gap = await gapFromPeft(name, fixture(expectedOf(name).base), fixture(ADAPTERS, name));
    assert.ok(gap < 1e-3, `off by ${gap}`);
  });
}

test("an adapter alone on the Hub finds its base, and gives PEFT's reply with the tokens that it added", async () => {
  const folder = adapterWith("tokens");
  const { messages, reply } = expectedOf("tokens").chat;
  await withHub(Object.fromEntries(readdirSync(folder).map((n) => [n, readFileSync(join(folder, n))])), async (hub) => {
    const model = await loadModel(hub.id, { device: "cpu", threads: 1 });
    const idsOf = async (options) =>
      (await model.generate({ messages }, { logprobs: true, ...options })).logprobs.content.map(({ id }) => id);
    assert.equal(await idsOf({ maxNewTokens: reply.length }), reply);
    assert.equal(await idsOf({ maxNewTokens: 1, logitBias: { 265: 100 } }), [265]);
    await model.dispose();
  });
});

test("the output layer is stored apart only if the adapter unties it", async () => {
  const isApart = async (name) => openDataFile(await converted(adapterWith(name))).has("lm_head");
  for (const name of ["plain", "tokens", "saved-tied", "embedding-tied"]) assert.not(await isApart(name), name);
  for (const name of ["head", "saved"]) assert.ok(await isApart(name), name);
});

test("an adapter of a multimodal model changes its text model, and its vision tower is passed over", async () => {
  const tower =
    '"base_model.model.model.vision_tower.fc.lora_A.weight":{"dtype":"F32","shape":[0],"data_offsets":[0,0]}';
  for (const nesting of ["model.language_model", "language_model.model"]) {
    const rename = (header) => header.replaceAll("model.layers", `${nesting}.layers`).replace("{", `{${tower},`);
    assert.ok((await gapFromPeft("plain", renameTensors(adapterWith("plain"), rename))) < 1e-3);
  }
});

test("an adapter's template and tokenizer come before its base's", async () => {
  const base = variant("qwen2");
  writeFileSync(join(base, "special_tokens_map.json"), '{"eos_token": "<|end|>"}');
  const request = { messages: [{ role: "user", content: "hello" }] };
  const tokenizerWith = async (files) =>
    openTokenizer((await openModel(base, { adapter: adapterWith("plain", {}, files) }, openFiles)).files);
  const promptWith = async (files) => (await tokenizerWith(files)).template.apply(request);
  const config = (keys) => ({ "tokenizer_config.json": JSON.stringify({ eos_token: "<|pad|>", ...keys }) });
  for (const files of [{}, config()]) assert.is(await promptWith(files), "<|turn|>user\nhello<|end|>\n");
  assert.is(await promptWith({ "chat_template.jinja": "own{{ eos_token }}" }), "own<|end|>");
  writeFileSync(join(base, "chat_template.jinja"), "base");
  assert.is(await promptWith(config({ chat_template: "own{{ eos_token }}" })), "own<|pad|>");

  const definition = recorded("qwen2", "tokenizer.json");
  definition.added_tokens.push({ ...definition.added_tokens[0], id: 264, content: "<|new|>" });
  const added = await tokenizerWith({ "tokenizer.json": JSON.stringify(definition), "chat_template.jinja": "<|new|>" });
  assert.equal([...added.encode(request).ids], [264]);
});

test("an adapter's template is served without weights, with or without its base", async () => {
  const files = { "chat_template.jinja": "own" };
  const adapter = adapterWith("plain", { base_model_name_or_path: "/gone" }, files);
  for (const [source, options] of [[adapter], [fixture("qwen2"), { adapter }]]) {
    const { template } = await openServed("name", source, { weights: false, ...options });
    assert.is(template.apply({ messages: [{ role: "user", content: "" }] }), "own");
  }
});

test("weights are merged again when the adapter changes, and its base is left as it was", async () => {
  const base = await converted(fixture("qwen2"));
  const adapter = adapterWith("plain", { lora_alpha: 1 });
  assert.ok((await gapFromPeft("plain", adapter)) > 0.1);
  const change = (name, file) => cpSync(join(adapterWith(name), file), join(adapter, file));
  change("plain", "adapter_config.json");
  assert.ok((await gapFromPeft("plain", adapter)) < 1e-3);
  change("saved", "adapter_config.json");
  for (const name of ["saved", "head"]) {
    change(name, "adapter_model.safetensors");
    assert.ok((await gapFromPeft(name, adapter)) < 1e-3, name);
  }
  assert.ok(openDataFile(base).has("model.embed_tokens"));
});

test("what isn't implemented is refused by name, before the base is looked for", async () => {
  for (const [key, value] of Object.entries({
    peft_type: "IA3",
    task_type: "SEQ_CLS",
    init_lora_weights: "pissa_niter_4",
    alora_invocation_tokens: [1],
    layer_replication: [[0, 2]],
    target_parameters: ["mlp.experts.down_proj"],
    use_qalora: true,
    arrow_config: { top_k: 3 },
    later_variant_config: {},
  })) {
    const adapter = adapterWith("plain", { [key]: value, base_model_name_or_path: "/gone" });
    assert.match(await failureOf(converted(adapter)), `${key} ${JSON.stringify(value)} is not supported`);
  }
});

test("an adapter that can't be used is explained", async () => {
  const pickled = adapterWith("plain");
  renameSync(join(pickled, "adapter_model.safetensors"), join(pickled, "adapter_model.bin"));
  const renamed = (name, from, to) => renameTensors(adapterWith(name), (header) => header.replaceAll(from, to));
  const unbiased = variant("llama", { "config.json": { mlp_bias: false } });
  for (const [source, adapter, message] of [
    [
      fixture("qwen3"),
      adapterWith("plain"),
      /fit its base model: .*q_proj.lora_B.weight has shape \[32,5\], .* \[128,5\]/,
    ],
    [
      renamed("plain", "layers.1.", "layers.2."),
      undefined,
      /fit its base model: it changes model.layers.2.* doesn't have/,
    ],
    [unbiased, renamed("patterns", "down_proj.base_layer.bias", "down_proj.lora_B.bias"), /lora_bias .* no bias/],
    [renamed("plain", "lora_B", "lora_C"), undefined, /lacks lora_B of model.layers.0/],
    [adapterWith("plain", { r: 4 }), undefined, /has rank 5, but r and rank_pattern give it 4/],
    [adapterWith("plain", { use_dora: true }), undefined, /lacks lora_magnitude_vector/],
    [adapterWith("plain", { rank_pattern: { "(": 1 } }), undefined, /rank_pattern must be keyed by regular/],
    [adapterWith("tokens", { trainable_token_indices: [1, 2, 300] }), undefined, /token 300, .* only 266/],
    [adapterWith("plain", { base_model_name_or_path: "/gone" }), undefined, /base model that .* names.*\n.*\/gone/],
    [adapterWith("plain", { base_model_name_or_path: null }), undefined, /has no base_model_name_or_path/],
    [adapterWith("plain"), adapterWith("head"), /is an adapter itself/],
    [fixture("exported"), adapterWith("plain"), /ONNX export, which can't take an adapter/],
    [fixture("qwen2"), fixture("llama"), /no adapter_config.json/],
    [pickled, undefined, /doesn't read adapter_model.bin/],
  ]) {
    assert.match(await failureOf(converted(source, adapter)), message);
  }
});

test.run();
