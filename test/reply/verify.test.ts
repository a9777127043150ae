import { test } from "uvu";
import * as assert from "uvu/assert";
import { adaptChat } from "../../chat/adapt/adapt.ts";
import { adapt, compile } from "../../chat/index.ts";
import { describePath } from "../../chat/model/chat.ts";
import { readChat } from "../../chat/model/read.ts";
import { TOOLS } from "../../conformance/histories.ts";
import { errorOf } from "../support/backends.ts";

const user = (content) => ({ role: "user", content });
const answer = (content, rest) => ({ role: "assistant", content, ...rest });
const calling = (values) => answer(null, { tool_calls: [{ id: "a", function: { name: "look", arguments: values } }] });
const over = (each, options) => compile(`{% for m in messages %}[{{ m.role }}]${each}{% endfor %}`, options);
const adapted = (template, request) => adaptChat(template, readChat(request));
const changesOf = (template, request) =>
  adapted(template, request).changes.map(({ kind, path }) => `${kind} ${describePath(path)}`);
const refusal = (template, messages, rest) => errorOf(() => adapted(template, { messages, ...rest })).message;

test("it gives the request, its prompt and the messages whose reasoning is dropped", () => {
  const template = over("{{ m.thinking if loop.last }}{{ m.content.split('</think>')[-1] }}");
  const messages = [
    ...[user("Q"), answer("A", { reasoning_content: "Hm" })],
    ...[user("R"), answer("<think>Well</think>B")],
    ...[user("S"), answer("C", { reasoning_content: "So" })],
  ];
  const { request, prompt } = adapted(template, { messages });
  assert.equal(request, adapt(template, { messages }));
  assert.is(prompt, template.apply(request));
  assert.equal(
    changesOf(template, { messages }).filter((change) => change.startsWith("dropped")),
    ["droppedReasoning messages[1].reasoning_content", "droppedReasoning messages[3].content"],
  );
});

test("a chat of a known structure is rendered once", () => {
  let renderings = 0;
  const template = over("{{ count() if loop.first }}{{ m.content }}", { globals: { count: () => void renderings++ } });
  adapted(template, { messages: [user("Q"), answer("A")] });
  renderings = 0;
  adapted(template, { messages: [user("Another"), answer("Reply")] });
  assert.is(renderings, 1);
});

test("a known structure doesn't hide a text that is cut", () => {
  const template = over("{{ m.content[:30] }}");
  adapted(template, { messages: [user("Q")] });
  assert.match(refusal(template, [user("Words and more words, ".repeat(3))]), /cuts the user .*messages\[0\]\.content/);
});

test("a known structure doesn't hide arguments that are dropped further down", () => {
  const template = over(`{{ m.content }}{% for c in m.tool_calls %}{{ c.function.name }}
{%- for key, value in c.function.arguments.items() %}{{ key }}{{ value | select('string') | join if value is not string else value }}{% endfor %}{% endfor %}`);
  adapted(template, { messages: [user("Q"), calling({ at: ["here"] })] });
  assert.match(adapted(template, { messages: [user("Q"), calling({ at: [["here"]] })] }).prompt, 'lookat[["here"]]');
  const cuts = over(
    "{{ m.content }}{% for c in m.tool_calls %}{{ c.function.name }}{{ (c.function.arguments | tojson)[:40] }}{% endfor %}",
  );
  adapted(cuts, { messages: [user("Q"), calling({ at: 1 })] });
  assert.match(
    refusal(cuts, [user("Q"), calling({ at: "x".repeat(24), on: 1234 })]),
    "cuts the call of look (messages[1].tool_calls[0])",
  );
});

test("a repeated text is reported, since a model can answer it but should not learn it", () => {
  const template = over("{{ m.content }}{{ messages[0].content if loop.index == 3 }}");
  const messages = [user("Q"), answer("A"), user("R")];
  assert.equal(adapt(template, { messages }).messages, messages);
  assert.equal(changesOf(template, { messages }), ["repeated messages[0].content"]);
});

test("an answer with markup is not taken for reasoning when it is dropped", () => {
  const template = over("{{ m.content.split('</think>')[-1] if loop.revindex < 6 or m.role == 'user' }}");
  for (const text of ["See <b>this</b>", "<think>Hm</think>Yes"]) {
    const messages = [user("Q"), answer(text), user("R"), answer("B"), user("S"), answer("C"), user("T")];
    assert.match(refusal(template, messages), /drops the assistant .*messages\[1\]\.content/);
  }
});

test("tools that are held back after an answer are reported", () => {
  const template = over("{{ m.content }}{{ tools | tojson if tools and loop.last and m.role == 'user' }}");
  assert.equal(changesOf(template, { messages: [user("Q"), answer("A")], tools: TOOLS }), ["heldBackTools tools"]);
});

test("a template with a shape of its own is verified too", () => {
  const template = compile("{{ messages | selectattr('role', 'eq', 'query') | map(attribute='content') | join }}");
  const query = { role: "query", content: "Q" };
  assert.is(adapted(template, { messages: [query] }).prompt, "Q");
  assert.match(refusal(template, [query, user("U")]), "messages[1].content");
});

test("an error names the request's own message, however they were joined", () => {
  const template = over("{{ '' + m.content if m.role in ['user', 'assistant'] }}");
  const start = [{ role: "system", content: "S" }, user("Q"), answer("A")];
  assert.match(refusal(template, [...start, { role: "critic", content: "C" }]), "(messages[3].role)");
  assert.match(refusal(template, [...start, user([{ type: "image_url" }])]), "(messages[3].content[0])");
});

test.run();
