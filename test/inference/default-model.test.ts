import { test } from "uvu";
import * as assert from "uvu/assert";
import { openFiles } from "../../compiler/sources/files.ts";
import { Engine } from "../../inference/engine/engine.ts";
import { loadModel } from "../../inference/index.ts";
import { planReply } from "../../inference/options.ts";
import { readSettings } from "../../inference/settings.ts";
import { openTokenizer } from "../../inference/tokenizer/tokenizer.ts";
import { modelTest } from "../support/model.ts";
import { graphOf, recorded } from "./support.ts";

const { model: id, maxNewTokens, chats } = recorded("default-model.json");

modelTest("prompt ids and greedy ids are Python's", async () => {
  const files = await openFiles(id);
  const tokenizer = await openTokenizer(files);
  const { endTokens, defaults } = await readSettings(files);
  const { sampling } = planReply({ temperature: 0 }, defaults);
  const engine = await Engine.start({ weights: await graphOf(id), device: "cpu" });
  for (const { messages, prompt, reply } of chats) {
    assert.equal(tokenizer.promptIds({ messages, add_generation_prompt: true }), prompt);
    const ids = [];
    for await (const token of engine.generate({ prompt, sampling, endTokens, limit: maxNewTokens })) ids.push(token);
    assert.equal(ids, reply);
  }
  await engine.dispose();
});

modelTest("the replies' text is Python's", async () => {
  const model = await loadModel(id, { device: "cpu" });
  for (const { messages, text } of chats) {
    assert.is((await model.generate({ messages }, { temperature: 0, maxNewTokens })).message.content, text);
  }
  await model.dispose();
});

test.run();
