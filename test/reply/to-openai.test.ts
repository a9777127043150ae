import { readFileSync } from "node:fs";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { adapt, compile, parseReply, toOpenAI } from "../../chat/index.ts";

const template = compile(
  readFileSync(new URL("../../conformance/cases/templates/json-calls.jinja", import.meta.url), "utf8"),
);

test("a call comes as the model wrote it, and prints the same again", () => {
  const written = '{"b": 1.0, "2": 12345678901234567890}';
  const text = `\n<call>{"name": "add", "arguments": ${written}}</call>`;
  const reply = parseReply(template, text);
  const message = toOpenAI(reply);
  assert.equal(message, {
    role: "assistant",
    content: null,
    refusal: null,
    tool_calls: [{ id: reply.tool_calls[0].id, type: "function", function: { name: "add", arguments: written } }],
  });
  assert.equal(toOpenAI(message), message);
  assert.match(template.apply(adapt(template, { messages: [{ role: "user", content: "Hi" }, message] })), text);
});

test("text and reasoning are kept, and an empty list of calls, which OpenAI refuses, is not", () => {
  const message = { role: "assistant", content: "", reasoning_content: "Hm" };
  assert.equal(toOpenAI({ ...message, tool_calls: [] }), { ...message, refusal: null });
  assert.is(toOpenAI(parseReply(template, "Yes")).content, "Yes");
});

test("a whole reply in place of its message is refused", () => {
  assert.throws(() => toOpenAI({ message: parseReply(template, "Yes") }), /the `message` of a generated reply/);
});

test.run();
