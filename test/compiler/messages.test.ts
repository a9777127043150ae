// What apply does to messages that recorded outcomes can't show. conformance/cases holds Python's side.
import { test } from "uvu";
import * as assert from "uvu/assert";
import { adapt, compile, parseReply, trace } from "../../chat/index.ts";
import { normalizeMessages } from "../../runtime/chat/messages.ts";
import { checkPrototype } from "../../runtime/values/lookup.ts";

const question = { role: "user", content: "Hi" };
const pathsOf = (template, request) => trace(template, request).spans.map(({ path }) => path.join("."));

test("only the messages that change are copied, and the caller's stay as they are", () => {
  checkPrototype();
  const plain = [question, new Map([["role", "user"]])];
  assert.is(normalizeMessages(plain), plain);
  const answer = Object.freeze({ role: "assistant", content: null, reasoning: "Hm" });
  const [first, second] = normalizeMessages(Object.freeze([question, answer]) as never);
  assert.is(first, question);
  assert.equal(Object.keys(second as object), ["thinking", "role", "reasoning", "reasoning_content"]);
});

test("every kind of dict gives the same prompt, traced or not", () => {
  const template = compile("{{ messages }}");
  const fields = { role: "assistant", name: null, reasoning: "Hm" };
  const printed = "[{'thinking': 'Hm', 'role': 'assistant', 'reasoning': 'Hm', 'reasoning_content': 'Hm'}]";
  for (const message of [fields, new Map(Object.entries(fields)), Object.assign(Object.create(null), fields)]) {
    assert.is(template.apply({ messages: [message] }), printed);
    assert.is(trace(template, { messages: [message] }).text, printed);
  }
  const numbered = { messages: [{ 1: "a", role: "user", thinking: "Hm" }] };
  assert.is(template.apply(numbered), "[{'thinking': 'Hm', '1': 'a', 'role': 'user', 'reasoning_content': 'Hm'}]");
});

test("reasoning under another name has the origin of the caller's own field", () => {
  const template = compile("{{ messages[0].thinking }}/{{ messages[0].reasoning_content }}.");
  const message = { role: "assistant", reasoning: "Hm" };
  assert.equal(pathsOf(template, { messages: [message] }), ["messages.0.reasoning", "messages.0.reasoning"]);
  const both = { role: "assistant", thinking: "Hm", reasoning_content: "Hm" };
  const continued = { messages: [both], continue_final_message: "reasoning_content" };
  assert.equal(pathsOf(compile("{{ messages[0].thinking }}."), continued), ["messages.0.thinking"]);
});

test("the keys of a copied message are still the caller's data", () => {
  const template = compile("{% for key in messages[0] %}{{ key }} {% endfor %}");
  const messages = [{ role: "user", name: null, extra: 1 }];
  assert.equal(pathsOf(template, { messages }), ["messages.0.role", "messages.0.extra"]);
});

test("adapt finds the name that a template reads, though apply fills in another", () => {
  const template = compile("{% for m in messages %}<{{ m.role }}>{{ m.thinking }}|{{ m.content }}</s>{% endfor %}");
  const { messages } = adapt(template, { messages: [question, { role: "assistant", content: "A", reasoning: "Hm" }] });
  assert.equal(messages[1], { role: "assistant", content: "A", thinking: "Hm" });
});

test("calls are read for a template that prints them only beside null content", () => {
  const template = compile(
    "{% for m in messages %}<{{ m.role }}>{% if m.content is none %}{% for c in m.tool_calls %}" +
      "<use>{{ c.function.name }}:{{ c.function.arguments|tojson }}</use>{% endfor %}" +
      "{% else %}{{ m.content }}{% endif %}</s>{% endfor %}{% if add_generation_prompt %}<assistant>{% endif %}",
  );
  const { tool_calls } = parseReply(template, '<use>add:{"a": 1}</use>');
  assert.equal(tool_calls?.[0].function, { name: "add", arguments: { a: 1 } });
});

test.run();
