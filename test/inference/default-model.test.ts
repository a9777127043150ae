import { test } from "uvu";
import * as assert from "uvu/assert";
import { loadModel, loadTokenizer } from "../../dist/inference.js";
import { modelTest } from "../support/model.ts";
import { recorded } from "./support.ts";

const { model: id, maxNewTokens, chats } = recorded("default-model.json");

modelTest("prompt ids, greedy ids and text are Python's, with all the chats at once", async () => {
  const [tokenizer, model] = [await loadTokenizer(id), await loadModel(id, { device: "cpu", threads: 1 })];
  const options = { temperature: 0, maxNewTokens, logprobs: true };
  const replies = await Promise.all(chats.map(({ messages }) => model.generate({ messages }, options)));
  for (const [index, { messages, prompt, reply, text }] of chats.entries()) {
    const { message, logprobs, finishReason } = replies[index];
    assert.equal(tokenizer.encode({ messages, add_generation_prompt: true }).ids, prompt);
    assert.equal(
      logprobs.content.map((token) => token.id),
      finishReason === "stop" ? reply.slice(0, -1) : reply,
    );
    assert.is(message.content, text);
  }
  await model.dispose();
});

test.run();
