import { test } from "uvu";
import * as assert from "uvu/assert";
import { adapt, compile } from "../../chat/index.ts";
import { HISTORIES, TOOLS } from "../../conformance/histories.ts";

const CALLS = "{% for c in m.tool_calls %}{{ c.function.name }}{{ c.function.arguments | tojson }}{% endfor %}";
const over = (rule) =>
  compile(`{% for m in messages %}{% set before = (loop.previtem or {}).role | default('system') %}${rule}
{{- '[' + m.role[0] + ']' }}{{ m.content }}${CALLS}{% endfor %}`);
const refusing = (condition) => over(`{{ raise_exception('No') if ${condition} }}`);
const prompt = (template, history) => template.apply(adapt(template, { messages: HISTORIES[history] }));

const CALLED = '[u]Any boats?[a]find_ferry{"port": "Oban"}';
const OPENS = "before == 'system' and m.role == 'assistant'";

test("a history that the template takes gains nothing", () => {
  for (const [history, messages] of Object.entries(HISTORIES))
    assert.is(adapt(over(""), { messages }).messages.length, messages.length, history);
});

for (const [history, condition, expected] of [
  ["the assistant speaks first", OPENS, "[u][a]Welcome aboard.[u]Any boats?"],
  ["no user turn", OPENS, '[s]Be brief.[u][a]find_ferry{"port": "Oban"}[t]Sails at noon.'],
  [
    "the assistant speaks first",
    `${OPENS} or (m.role == 'user' and not m.content)`,
    "[u]...[a]Welcome aboard.[u]Any boats?",
  ],
  [
    "a user follows a result",
    "before == 'tool' and m.role == 'user'",
    `${CALLED}[t]Sails at noon.[a][u]To Mull, then.`,
  ],
  ["an unanswered call", "(loop.previtem or {}).tool_calls and m.role != 'tool'", `${CALLED}[t][u]To Mull, then.`],
  [
    "a result that comes late",
    "before == 'user' and m.role == 'tool'",
    `${CALLED}[u]To Mull, then.[u]<tool_response>\nSails at noon.\n</tool_response>`,
  ],
  [
    "text beside an answered call",
    "(m.content and m.tool_calls) or before == m.role == 'assistant'",
    '[u]Any boats?[a]Let me look.[u][a]find_ferry{"port": "Oban"}[t]Sails at noon.[a]Welcome aboard.[u]To Mull, then.',
  ],
  [
    "broken arguments",
    "false",
    '[u]Any boats?[a]find_ferry{"invalid_arguments": "{\\"port\\": \\"Oban"}[t]Sails at noon.',
  ],
]) {
  test(`${history}: it is mended for a template that refuses ${condition}`, () => {
    assert.is(prompt(refusing(condition), history), expected);
  });
}

test("a template that shows tools only beside a user's message gets one", () => {
  const template = over("{{ tools | map(attribute='function') | list if m.role == 'user' and tools }}");
  const { messages } = adapt(template, { messages: HISTORIES["only a system message"], tools: TOOLS });
  assert.equal(messages.at(-1), { role: "user", content: "" });
});

test("the text beside a call gets its own message where an answer would make the template drop it", () => {
  const template = compile(`{% for m in messages %}[{{ m.role[0] }}]
{{- m.content if not m.tool_calls or messages[loop.index:] | selectattr('role', 'eq', 'assistant') | rejectattr('tool_calls') | list == [] }}${CALLS}{% endfor %}`);
  const messages = HISTORIES["text beside an answered call"];
  assert.match(template.apply(adapt(template, { messages })), "[a]Let me look.[a]find_ferry");
  assert.match(template.apply(adapt(template, { messages: messages.slice(0, 3) })), "[a]Let me look.find_ferry");
});

test.run();
