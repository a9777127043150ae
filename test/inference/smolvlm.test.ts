// Real weights that take images, against what scripts/record_smolvlm.py has recorded from transformers.
// A picture takes seconds, so only the cheapest is tried unless CHATC_ALL_PICTURES is set.
import { readFileSync } from "node:fs";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { loadModel, loadTokenizer } from "../../dist/inference.js";
import recorded from "../fixtures/vision/smolvlm/expected.json" with { type: "json" };
import { testWithModel } from "../support/model.ts";
import "./support.ts";

const smolvlmTest = await testWithModel(recorded.model);
const chats = Object.entries(recorded.chats).slice(0, process.env.CHATC_ALL_PICTURES ? undefined : 1);
const bytesOf = (name) => readFileSync(new URL(`../fixtures/vision/smolvlm/${name}`, import.meta.url));
const withBytes = (part) => (part.path ? { type: "image", image: bytesOf(part.path) } : part);

smolvlmTest("SmolVLM gives transformers' ids and greedy replies", async () => {
  const tokenizer = await loadTokenizer(recorded.model);
  const model = await loadModel(recorded.model, { device: "cpu", dtype: "fp32", threads: 1 });
  try {
    for (const [title, chat] of chats) {
      const messages = chat.messages.map(({ role, content }) => ({ role, content: content.map(withBytes) }));
      assert.equal(tokenizer.encode({ messages, add_generation_prompt: true }).ids, chat.ids, title);
      const options = { temperature: 0, maxNewTokens: recorded.maxTokens, logprobs: true };
      const { message, logprobs, finishReason } = await model.generate({ messages }, options);
      const ids = logprobs.content.map(({ id }) => id);
      assert.equal(ids, finishReason === "stop" ? chat.reply.slice(0, -1) : chat.reply, title);
      assert.is(message.content.trim(), chat.text.trim(), title);
    }
  } finally {
    await model.dispose();
  }
});

test.run();
