// The tiny GGUF files, rewritten with the names and keys that Ollama's converter gives, must run as they did.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { openFiles } from "../../sources/open.ts";
import { chatc } from "../cli/chatc.ts";
import { ggufWith } from "../sources/gguf-file.ts";
import { folderWith } from "../support/hub.ts";
import { root } from "../support/needs.ts";
import { largestGap, predictorOf, recorded, runnerOf } from "./support.ts";

const BLOB = `sha256-${"0123abcd".repeat(8)}`;
const original = (name) => join(root, "test/fixtures/gguf", `${name}.gguf`);
/** Some have a type that chatc doesn't read, or a name that ends as a text layer's bias does. */
const OTHERS = ["v.blk.0.attn_q.bias", "mm.0.weight", "a.conv1d.0.weight", "mtp.fc.weight"].map((name) => ({
  name,
  shape: [256],
  type: 16,
  offset: 0,
}));

/** `change` gets the metadata and returns new keys, of which those that are undefined are left out. */
async function blobOf(name, change = () => ({}), fileName = BLOB) {
  const { metadata, tensors } = (await openFiles(original(name))).gguf;
  const start = Math.min(...tensors.map(({ offset }) => offset));
  const own = tensors.map((tensor) => ({
    ...tensor,
    name: tensor.name.replace("ssm_dt.bias", "ssm_dt").replace("ffn_down_exps.scale", "ffn_gate_inp.per_expert_scale"),
    offset: tensor.offset - start,
  }));
  const keys = Object.entries({ ...metadata, ...change(metadata) }).filter(([, value]) => value !== undefined);
  const bytes = ggufWith(Object.fromEntries(keys), [...own, ...OTHERS], readFileSync(original(name)).subarray(start));
  return join(folderWith({ [fileName]: bytes }), fileName);
}

const renamed = (architecture, names) => (metadata) =>
  Object.fromEntries(
    Object.entries(names).flatMap(([usual, own]) => {
      const key = `${architecture}.${usual}`;
      assert.ok(key in metadata, key);
      return [
        [key, undefined],
        [`${architecture}.${own}`, metadata[key]],
      ];
    }),
  );

for (const [name, change] of Object.entries({
  gemma3: renamed("gemma3", {
    "rope.freq_base": "rope.global.freq_base",
    "rope.freq_base_swa": "rope.local.freq_base",
  }),
  "gemma4-moe": undefined,
  ministral3: renamed("mistral3", {
    "rope.scaling.yarn_log_multiplier": "rope.scaling.mscale_all_dim",
    "attention.temperature_scale": "rope.scaling_beta",
  }),
  "qwen3_5-moe": () => ({
    "qwen35moe.attention.head_count_kv": [0, 0, 0, 1],
    "qwen35moe.feed_forward_length": 0,
    "qwen35moe.ssm.v_head_reordered": true,
  }),
})) {
  test(`Ollama's ${name} gives llama.cpp's probabilities`, async () => {
    const { length, logprobs } = JSON.parse(readFileSync(original(name).replace(/gguf$/, "json"), "utf8")).at(-1);
    const runner = await runnerOf(await blobOf(name, change));
    const logits = [...(await predictorOf(runner)(recorded(name, "expected.json").ids.slice(0, length)))];
    await runner.release();
    const total = Math.log(logits.reduce((sum, logit) => sum + Math.exp(logit), 0));
    const gap = largestGap(
      logits.map((logit) => logit - total),
      logprobs,
    );
    // llama.cpp looks GELU up in a table of 16-bit floats.
    assert.ok(gap < (name.startsWith("gemma") ? 0.03 : 2e-3), `off by ${gap}`);
  });
}

test("Gemma 3 gets the values that Ollama assumes, and loses the tokens that have no embedding", async () => {
  const silent = ["attention.layer_norm_rms_epsilon", "rope.freq_base", "rope.scaling.factor"].map(
    (key) => `gemma3.${key}`,
  );
  const blob = await blobOf("gemma3", (metadata) => ({
    ...Object.fromEntries(silent.map((key) => [key, undefined])),
    "gemma3.context_length": 131072,
    "tokenizer.ggml.tokens": [...metadata["tokenizer.ggml.tokens"], "<image_soft_token>"],
  }));
  const { metadata } = (await openFiles(blob)).gguf;
  assert.equal(
    silent.map((key) => metadata[key]),
    [1e-6, 1e6, 8],
  );
  assert.is(metadata["tokenizer.ggml.tokens"].length, 264);
});

test("Mistral 3 gets YaRN's betas, and the pre-tokenizer that Ollama assumes", async () => {
  const betas = { "mistral3.rope.scaling.beta_fast": 16, "mistral3.rope.scaling.beta_slow": 2 };
  const blob = await blobOf("ministral3", () => ({ ...betas, "tokenizer.ggml.pre": "default" }));
  const { metadata } = (await openFiles(blob)).gguf;
  const keys = ["mistral3.rope.scaling.yarn_beta_fast", "mistral3.rope.scaling.yarn_beta_slow", "tokenizer.ggml.pre"];
  assert.equal(
    keys.map((key) => metadata[key]),
    [16, 2, "tekken"],
  );
});

test("commands take a blob as they take a .gguf file, and one with no template takes another's", async () => {
  const { messages, prompt, text } = recorded("granite", "expected.json").chat;
  const input = JSON.stringify({ messages, add_generation_prompt: true });
  const [blob, copy] = [await blobOf("granite"), await blobOf("granite", undefined, "copy")];
  const bare = await blobOf("granite", () => ({ "tokenizer.chat_template": undefined }));
  const generating = [messages[0].content, "--device", "cpu", "--max-new-tokens", "24"];
  const [ids, rendered, refused, generated] = await Promise.all([
    chatc(["render", blob, "--tokenize"], { input }),
    chatc(["render", copy], { input }),
    chatc(["render", bare], { input }),
    chatc(["generate", bare, ...generating, "--template", blob]),
  ]);
  assert.equal(ids.stdout.match(/\d+/g)?.map(Number), prompt, ids.stderr);
  assert.match(rendered.stdout, "<|turn|>user\nhello there");
  assert.match(refused.stderr, "has no chat template");
  assert.is(generated.stdout.trim(), text.trim(), generated.stderr);
});

test.run();
