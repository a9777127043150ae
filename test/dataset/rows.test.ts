import { test } from "uvu";
import * as assert from "uvu/assert";
import { rowOf } from "../../dataset/rows/read.ts";
import { stringifyJson } from "../../runtime/json/dump.ts";
import { chat, requestOf } from "./support.ts";

const user = (content) => ({ role: "user", content });
const assistant = (content) => ({ role: "assistant", content });
const system = { role: "system", content: "Be brief." };

test("a row is a request, and TRL's variables join it", () => {
  const row = chat("Hi", { tools: '[{"a": 1}]', chat_template_kwargs: { enable_thinking: false } });
  const before = structuredClone(row);
  const request = requestOf(row, {});
  assert.equal([request.messages, request.tools, request.enable_thinking], [[user("Hi")], [{ a: 1 }], false]);
  assert.is(request.add_generation_prompt, undefined);
  assert.equal(row, before);
});

test("a chat may be in a named column, in a string, or be the whole row", () => {
  const row = { ...chat("No"), chosen: JSON.stringify([user("Yes")]) };
  assert.equal(requestOf(row, { column: "chosen" }).messages, [user("Yes")]);
  assert.equal(requestOf(rowOf([user("Yes")]), {}).messages, [user("Yes")]);
});

test("ShareGPT's calls, results and tools take transformers' shape", () => {
  const conversations = [
    { from: "human", value: "Warm up." },
    { from: "function_call", value: '{"name": "heat", "arguments": {"to": 20.0}}' },
    { from: "observation", value: '{"ok": true}' },
    { from: "gpt", value: "Done." },
  ];
  const { messages, tools } = requestOf({ conversations, system: "Be brief.", tools: '[{"name": "heat"}]' }, {});
  assert.equal(tools, [{ type: "function", function: { name: "heat" } }]);
  const call = { id: "call00001", type: "function", function: { name: "heat", arguments: { to: 20 } } };
  assert.equal(JSON.parse(JSON.stringify(messages)), [
    system,
    user("Warm up."),
    { ...assistant(""), tool_calls: [call] },
    { role: "tool", content: '{"ok": true}', tool_call_id: "call00001", name: "heat" },
    assistant("Done."),
  ]);
  assert.is(stringifyJson(messages[2].tool_calls[0].function.arguments), '{"to": 20.0}');
  for (const none of ["", "[]", null]) assert.is(requestOf({ conversations, tools: none }, {}).tools, null);
});

test("Alpaca's fields become turns", () => {
  const row = { system: "Be brief.", history: [["a", "b"]], instruction: "Add.", input: "1, 2", output: "3" };
  assert.equal(requestOf(row, {}).messages, [system, user("a"), assistant("b"), user("Add.\n1, 2"), assistant("3")]);
  assert.equal(requestOf({ instruction: "Go.", input: "" }, { addGenerationPrompt: true }).messages, [user("Go.")]);
});

test("a row of the wrong shape is refused by the name of its field", () => {
  const refusals = [
    [7, /A row must be an object, but is a number/],
    [{ query: "Hi" }, /It has "query"\. Name the chat's column with --column/],
    [user("Hi"), /This is one message/],
    [{ messages: [] }, /messages is empty/],
    [{ messages: "Hi" }, /messages is text, but not JSON/],
    [{ messages: [user("a"), { content: "b" }] }, /messages\[1\]\.role must be text, but is missing/],
    [{ conversations: [{ from: "cat", value: "" }] }, /conversations\[0\]\.from is "cat"/],
    [{ conversations: [{ from: "function_call", value: "{}" }] }, /conversations\[0\]\.value\.name must be text/],
    [{ instruction: "Go." }, /output must be text, but is missing/],
  ];
  for (const [row, message] of refusals) assert.throws(() => requestOf(rowOf(row), {}), message);
});

test.run();
