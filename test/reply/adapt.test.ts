import { test } from "uvu";
import * as assert from "uvu/assert";
import { adapt, compile } from "../../chat/index.ts";
import { aheadOfTime, errorOf } from "../support/backends.ts";

const user = (content) => ({ role: "user", content });
const call = (id, values) => ({ id, type: "function", function: { name: "look", arguments: JSON.stringify(values) } });
const calling = (content, ...tool_calls) => ({ role: "assistant", content, tool_calls });
const result = (tool_call_id, content) => ({ role: "tool", tool_call_id, content });
const round = [user("Q"), calling(null, call("call_1", { at: "é" })), result("call_1", "R")];

/** A template that prints `each` for every message. */
const over = (each, before = "") => compile(`${before}{% for m in messages %}${each}{% endfor %}`);
const withCalls = (each, content = "{{ m.content }}") =>
  over(`[{{ m.role }}]${content}{% for c in m.tool_calls %}${each}{% endfor %}`);
const prompt = (template, messages, rest) => template.apply(adapt(template, { messages, ...rest }));
const refusal = (template, messages, rest) => {
  const error = errorOf(() => adapt(template, { messages, ...rest }));
  assert.is(error.kind, "request");
  return error.message;
};
const NAME = "{{ c.function.name }}";
const AS_JSON = `${NAME}{{ c.function.arguments | tojson }}`;

test("arguments are encoded once, however the template prints them", () => {
  for (const printing of [
    AS_JSON,
    `${NAME}{{ c.function.arguments }}`,
    `{{ c.function.name + c.function.arguments }}`,
  ]) {
    for (const values of ['{"at": 1.0}', { at: Object(1) }]) {
      const messages = [user("Q"), calling(null, { id: "a", function: { name: "look", arguments: values } })];
      assert.is(prompt(withCalls(printing), messages), '[user]Q[assistant]look{"at": 1.0}');
    }
  }
});

test("empty content is what the template needs to print the calls", () => {
  const wantsAbsent = over(
    `[{{ m.role }}]{% if m.content is undefined %}{% for c in m.tool_calls %}${AS_JSON}{% endfor %}{% else %}{{ m.content }}{% endif %}`,
  );
  const wantsText = withCalls(AS_JSON, "{{ '' + m.content }}");
  for (const content of [null, undefined, ""]) {
    for (const template of [wantsAbsent, wantsText]) {
      assert.is(prompt(template, round.with(1, { ...round[1], content })), '[user]Q[assistant]look{"at": "é"}[tool]R');
    }
  }
});

test("content becomes a string or parts, and an image is shown or refused", () => {
  const parts = [
    { type: "text", text: "A" },
    { type: "text", text: "B" },
  ];
  const image = { type: "image_url", image_url: { url: "x.png" } };
  const wantsParts = over("{% for p in m.content %}{{ '<img>' if p.type == 'image' else p.text }}{% endfor %};");
  assert.is(prompt(over("{{ m.content }};"), [user(parts)]), "A\nB;");
  assert.is(prompt(wantsParts, [user("A"), user([image, ...parts])]), "A;<img>AB;");
  assert.match(refusal(over("{{ m.content }}"), [user([image, ...parts])]), 'part of type "image_url"');
});

test("developer and system messages go to a role that the template has", () => {
  const messages = [{ role: "developer", content: "D" }, user("Q"), { role: "system", content: "S" }, user("U")];
  const echoes = over("[{{ m.role }}]{{ m.content }}");
  const knows = over("[{{ 'rules' if m.role == 'developer' else m.role }}]{{ m.content }}");
  const refuses = over(
    "{{ raise_exception('no') if m.role not in ['user', 'assistant'] }}[{{ m.role }}]{{ m.content }}",
  );
  const alternates = over(
    "{{ raise_exception('no') if (m.role == 'user') != (loop.index0 is even) }}[{{ m.role }}]{{ m.content }}",
  );
  assert.is(prompt(echoes, messages), "[system]D[user]Q[system]S[user]U");
  assert.is(prompt(knows, messages), "[rules]D[user]Q[system]S[user]U");
  assert.is(prompt(refuses, messages), "[user]D\n\nQ[user]S\n\nU");
  assert.is(prompt(alternates, messages), "[user]D\n\nQ\n\nS\n\nU");
});

test("reasoning goes to the template's own field, also when it is continued", () => {
  const template = over("[{{ m.role }}]{% if m.thinking %}({{ m.thinking }}){% endif %}{{ m.content }}");
  const messages = [user("Q"), { role: "assistant", content: "A", reasoning_content: "Hm" }];
  assert.is(prompt(template, messages), "[user]Q[assistant](Hm)A");
  assert.is(
    prompt(template, messages.with(1, { ...messages[1], content: "" }), {
      continue_final_message: "reasoning_content",
    }),
    "[user]Q[assistant](Hm",
  );
});

test("ids, names and roles of results are what the template asks for", () => {
  const strict =
    over(`{% if m.role == 'ipython' %}<{{ m.name + ':' + m.tool_call_id }}>{{ m.content }}{% elif m.role != 'tool' %}{{ m.content }}{% endif %}
{%- for c in m.tool_calls %}{{ raise_exception('nine') if c.id | length != 9 }}<{{ c.id }}>${AS_JSON}{% endfor %}`);
  assert.match(prompt(strict, round), /^Q<(\w{9})>look\{"at": "é"\}<look:\1>R$/);
});

test("parallel calls and the text beside them are separated for a template that would drop them", () => {
  const firstOnly = over(
    `[{{ m.role }}]{% if m.tool_calls %}{% set c = m.tool_calls[0] %}${AS_JSON}{% else %}{{ m.content }}{% endif %}`,
  );
  const messages = [
    user("Q"),
    calling("Wait", call("a", { n: 1 }), call("b", { n: 2 })),
    result("b", "two"),
    result("a", "one"),
  ];
  assert.is(
    prompt(firstOnly, messages),
    '[user]Q[assistant]Wait[assistant]look{"n": 1}[tool]one[assistant]look{"n": 2}[tool]two',
  );
});

test("tools get the fields and the place that the template reads", () => {
  const tools = [{ type: "function", function: { name: "look" } }];
  const strict = over(
    "{{ m.content }}",
    "{% for t in tools %}{{ t.function.name + ':' + t.function.description }}{{ t.function.parameters.properties | list }}{% endfor %}",
  );
  assert.is(prompt(strict, [user("Q")], { tools }), "look:[]Q");
  assert.is(prompt(strict, [user("Q")]), "Q");
  assert.is(prompt(over("{{ m.tools }}{{ m.content }}"), [user("Q")], { tools }), '[{"name": "look"}]Q');
});

test("nothing is dropped silently", () => {
  const chatOnly = over("{% if m.role in ['user', 'assistant'] %}{{ m.content }}{% endif %}");
  assert.match(
    refusal(chatOnly, [user("Q")], { tools: [{ type: "function", function: { name: "look" } }] }),
    "ignores tools",
  );
  assert.match(refusal(chatOnly, [user("Q")], { documents: [{ text: "D" }] }), "ignores documents");
  assert.match(refusal(chatOnly, round), "would drop messages[1].tool_calls");
  assert.match(refusal(chatOnly, [user("Q"), { role: "critic", content: "C" }]), 'role "critic"');
  const forgetful = compile("{% for m in messages[-5:] %}{{ m.content }}{% endfor %}");
  assert.match(refusal(forgetful, [..."ÀBCDEFG"].map(user)), 'drops the user message "À"');
});

test("bad requests are named", () => {
  const template = withCalls(AS_JSON);
  assert.match(refusal(template, [user("Q"), calling(null, {})]), "messages[1].tool_calls[0] has no function.name");
  assert.match(refusal(template, ["Q"]), 'messages[0] must be an object with a "role"');
  assert.match(refusal(template, []), '"messages" must be a list');
});

test("the request is not changed, adapting twice changes nothing, and a compiled module works", async () => {
  const source = `{% for m in messages %}{{ m.content }}{% for c in m.tool_calls %}${AS_JSON}{% endfor %}{% endfor %}`;
  const request = { messages: round, own: 1 };
  const before = structuredClone(request);
  const adapted = adapt(compile(source), request);
  assert.equal(request, before);
  assert.equal(adapt(compile(source), adapted), adapted);
  assert.equal(adapt(await aheadOfTime(source), request), adapted);
});

test("a result answers the earliest open call with its id, or the earliest of all if it has none", () => {
  const calls = ["a", "b", "a", "c"].map((id, index) => ({ id, function: { name: `f${index}`, arguments: {} } }));
  const results = ["b", undefined, "a", "a", undefined, undefined].map((id) => result(id, "R"));
  const template = withCalls(AS_JSON, "{{ m.name }}{{ m.content }}");
  const { messages } = adapt(template, { messages: [user("Q"), calling(null, ...calls), ...results] });
  assert.equal(
    messages.slice(2).map(({ name }) => name),
    ["f0", "f1", "f2", "f3", undefined, undefined],
  );
});

test("merging many lists of parts leaves the request as it was", () => {
  const message = user(["a", "b"].map((text) => ({ type: "text", text })));
  const template = over(
    "{{ raise_exception('Take turns') if m.role == (loop.previtem or {}).role }}{{ m.content + '.' }}",
  );
  assert.is(prompt(template, Array(3).fill(message)), "a\nb\n\na\nb\n\na\nb.");
  assert.is(message.content.length, 2);
});

test.run();
