import { test } from "uvu";
import * as assert from "uvu/assert";
import { compile } from "../../chat/index.ts";
import { createChatModel } from "../../inference/model/model.ts";
import { readSettings } from "../../inference/model/settings.ts";
import { openTokenizer } from "../../inference/tokenizer/tokenizer.ts";
import { openFiles } from "../../sources/open.ts";
import { fixture } from "../inference/support.ts";

// <|turn|> is a special token of this tokenizer, which decoding would otherwise leave out.
const template =
  compile(`{% for t in tools or [] %}{{ t.function.name }}{{ t.function.parameters.properties | list }}{% endfor %}
{%- for m in messages %}[{{ m.role }}]{% if m.thinking %}<t>{{ m.thinking }}</t>{% endif %}{{ m.content }}
{%- for c in m.tool_calls %}<|turn|>call {{ c.function.name }}{{ c.function.arguments | tojson }}{% endfor %}<|end|>{% endfor %}
{{- '[assistant]' if add_generation_prompt }}`);
const tools = [{ type: "function", function: { name: "add", parameters: { properties: { a: { type: "integer" } } } } }];

/** A model that says `reply` whatever it is asked. */
async function saying(reply) {
  const files = await openFiles(fixture("smollm2"));
  const tokenizer = await openTokenizer(files, { template });
  const prompts = [];
  async function* generate({ prompt }) {
    prompts.push(tokenizer.decode(prompt));
    yield* tokenizer.encoder.encode(`${reply}<|end|>`).map((token) => ({ token }));
  }
  return {
    prompts,
    model: createChatModel({ engine: { generate }, contextLength: 999 }, tokenizer, await readSettings(files)),
  };
}

test("generation adapts the history, and streams reasoning, text and calls", async () => {
  const { model, prompts } = await saying('<t>Hm</t>Sure<|turn|>call add{"a": 2}');
  const earlier = { id: "1", type: "function", function: { name: "add", arguments: '{"a":1}' } };
  const messages = [
    { role: "user", content: "Q" },
    { role: "assistant", content: null, tool_calls: [earlier] },
    { role: "tool", tool_call_id: "1", content: "1" },
  ];
  const events = [];
  for await (const event of model.stream({ messages, tools })) events.push(event);
  assert.equal(prompts, [`add['a'][user]Q<|end|>[assistant]<|turn|>call add{"a": 1}<|end|>[tool]1<|end|>[assistant]`]);
  assert.equal([...new Set(events.map(({ type }) => type))], ["reasoning", "content", "tool_call", "done"]);
  const { message, finishReason } = events.at(-1);
  assert.equal(
    [message.reasoning_content, message.content, message.tool_calls[0].function, finishReason],
    ["Hm", "Sure", { name: "add", arguments: { a: 2 } }, "tool_calls"],
  );
});

test("a special token that opens no call is left out of the text", async () => {
  const { model } = await saying("a<|turn|>b");
  assert.equal((await model.generate({ messages: [{ role: "user", content: "Q" }] })).message, {
    role: "assistant",
    content: "ab",
  });
});

test("continued reasoning goes on into the answer", async () => {
  const { model } = await saying("m</t>Yes");
  const messages = [
    { role: "user", content: "Q" },
    { role: "assistant", content: "", reasoning_content: "H" },
  ];
  const { message } = await model.generate({ messages, continue_final_message: "reasoning_content" });
  assert.equal(message, { role: "assistant", content: "Yes", reasoning_content: "Hm" });
});

test.run();
