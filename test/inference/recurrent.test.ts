// What is particular to models with recurrent states. The tests of every family cover their logits and their batching.
import { test } from "uvu";
import * as assert from "uvu/assert";
import { loadModel } from "../../dist/inference.js";
import { readArchitecture } from "../../inference/architectures/read-architecture.ts";
import { Config } from "../../inference/weights/config.ts";
import { fixture, jobOf, loopOf, recorded, runnerOf, variant } from "./support.ts";

/** It opens a thought for the reply, and leaves that out once the reply is history. */
const REWRITING =
  "{% for m in messages %}<|turn|>{{ m.role }}\n{{ m.content }}<|end|>\n{% endfor %}" +
  "{% if add_generation_prompt %}<|turn|>assistant\n(thinking)\n{% endif %}";

for (const family of ["lfm2", "qwen3_5"]) {
  test(`${family} gives PyTorch's greedy reply, fresh and from the cache`, async () => {
    const { prompt, reply } = recorded(family, "expected.json").chat;
    const runner = await runnerOf(fixture(family));
    const generate = loopOf(runner);
    for (const cached of [0, prompt.length - 1]) {
      const { tokens, cachedTokens } = await generate(jobOf(prompt, reply.length));
      assert.equal([tokens, cachedTokens], [reply, cached]);
    }
    await runner.release();
  });
}

test("a chat's second turn goes on from the first's question, though the template rewrites what followed", async () => {
  const folder = variant("qwen3_5", { "tokenizer_config.json": { chat_template: REWRITING } });
  const [model, forgetful] = await Promise.all([loadModel(folder), loadModel(folder, { cacheMegabytes: 0.001 })]);
  const options = { maxNewTokens: 20, temperature: 1, seed: 3 };
  const question = { role: "user", content: "Is it far from here to the nearest lighthouse? ".repeat(2) };
  await model.generate({ messages: [question] }, options);
  const messages = [question, { role: "assistant", content: "No." }, { role: "user", content: "Why?" }];
  const [resumed, fresh] = await Promise.all([model, forgetful].map((each) => each.generate({ messages }, options)));
  // Only the newline after the question's end token is left out.
  const shared = model.tokenizer.encode({ messages: [question] }).ids.length - 1;
  await Promise.all([model.dispose(), forgetful.dispose()]);
  assert.equal([resumed.usage.cachedTokens, fresh.usage.cachedTokens], [shared, 0]);
  assert.equal(resumed.message, fresh.message);
});

test("states share the budget with keys and values", async () => {
  const cacheBytes = 1e6;
  const runner = await runnerOf(fixture("qwen3_5"), { cacheBytes });
  // One layer of 16 keys and values, and two of 3 × 80 inputs and 4 matrices of 8 × 12.
  const bytes = 4 * (runner.blockCount * runner.blockSize * 2 * 16 + runner.states.count * 2 * (3 * 80 + 4 * 8 * 12));
  await runner.release();
  assert.ok(bytes <= cacheBytes && bytes > 0.95 * cacheBytes, `${bytes} bytes`);
});

test("what isn't implemented is refused by name", () => {
  for (const [key, config] of [
    ["layer_types", { model_type: "lfm2", num_hidden_layers: 2, layer_types: ["conv", "sliding_attention"] }],
    ["layer_types", { model_type: "lfm2", full_attn_idxs: [] }],
    ["hidden_act", { model_type: "qwen3_5", text_config: { hidden_act: "gelu" } }],
    ["output_gate_type", { model_type: "qwen3_5_text", output_gate_type: "sigmoid" }],
    ["attn_output_gate", { model_type: "qwen3_5_text", attn_output_gate: false }],
  ]) {
    assert.throws(
      () => readArchitecture(new Config(config, "config.json")),
      ({ code, message }) => code === "unsupported" && message.includes(`: ${key} `),
    );
  }
});

test.run();
