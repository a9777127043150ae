// What clients send besides OpenAI's plainest shape, and what `adapt` tells of it.
import { test } from "uvu";
import * as assert from "uvu/assert";
import { adapt, compile } from "../../chat/index.ts";
import { errorOf } from "../support/backends.ts";
import { channels } from "./templates.ts";

const user = (content) => ({ role: "user", content });
const answer = (content, rest) => ({ role: "assistant", content, ...rest });
const call = (id, name, values = {}) => ({ id, type: "function", function: { name, arguments: values } });
const calling = (...tool_calls) => answer(null, { tool_calls });
const result = (tool_call_id, content) => ({ role: "tool", tool_call_id, content });

const CALLS = "{% for c in m.tool_calls %}{{ c.function.name }}{{ c.function.arguments | tojson }}{% endfor %}";
const over = (each, before = "") => compile(`${before}{% for m in messages %}${each}{% endfor %}`);
const plain = over(
  `[{{ {'tool': 'r', 'user': 'u', 'assistant': 'a', 'system': 's'}.get(m.role, m.role) }}]{{ m.content }}${CALLS}`,
  "{{ tools | tojson if tools }}",
);
const prompt = (template, messages, rest) => template.apply(adapt(template, { messages, ...rest }));
const refusal = (template, messages, rest) => errorOf(() => prompt(template, messages, rest)).message;
function changesOf(template, messages) {
  const changes = [];
  adapt(template, { messages }, { onChange: ({ kind, path }) => changes.push(`${kind} ${path.join(".")}`) });
  return changes;
}

test("a chat that the template prints rightly keeps Python's bytes, with no change reported", () => {
  const either = over(`{{ m.content | tojson if m.content is mapping else m.content }}
{%- for c in m.tool_calls %}{% set a = c.function.arguments %}{{ c.function.name }}{{ a if a is string else a | tojson }}{% endfor %}`);
  const messages = [user(" Q "), answer("", { tool_calls: [call("a", "f", '{"n":1.50}')] }), result("a", { at: 2 })];
  assert.is(prompt(either, messages), either.apply({ messages }));
  assert.equal(changesOf(either, messages), []);
});

test("each result follows its own call, across messages too", () => {
  const [first, second] = [call("a", "f"), call("b", "g")];
  assert.is(
    prompt(plain, [user("Q"), calling(first, second), result("b", "B"), result("a", "A")]),
    "[u]Q[a]f{}g{}[r]A[r]B",
  );
  assert.is(
    prompt(plain, [user("Q"), calling(first), calling(second), result("a", "A"), result("b", "B")]),
    "[u]Q[a]f{}[r]A[a]g{}[r]B",
  );
  const byName = ["g", "f"].map((name) => ({ role: "tool", name, content: name.toUpperCase() }));
  assert.is(prompt(plain, [user("Q"), calling(first, second), ...byName]), "[u]Q[a]f{}g{}[r]F[r]G");
});

test("a result can't pass for that of an earlier call which has none", () => {
  const messages = [user("Q"), calling(call("a", "f"), call("b", "g")), result("b", "B")];
  assert.is(prompt(plain, messages), "[u]Q[a]f{}g{}[r][r]B");
  assert.ok(changesOf(plain, messages).includes("addedResult messages.1.tool_calls.0"));
  const showsIds = over(`{{ m.tool_call_id }}{{ m.content }}${CALLS};`);
  assert.is(prompt(showsIds, messages), "Q;f{}g{};bB;");
});

test("an id that is used again finds its own call", () => {
  const looksUp = over(`{{ m.content }}${CALLS}
{%- for other in messages if m.role == 'tool' %}{% for c in other.tool_calls if c.id == m.tool_call_id %}({{ c.function.name }}){% endfor %}{% endfor %}`);
  const messages = [user("Q"), calling(call("0", "f")), result("0", "A"), calling(call("0", "g")), result("0", "B")];
  assert.is(prompt(looksUp, messages), "Qf{}A(f)g{}B(g)");
});

test("OpenAI's older fields and Anthropic's blocks give the same prompt as the usual ones", () => {
  const parameters = { type: "object", properties: {} };
  const usual = prompt(
    plain,
    [
      { role: "system", content: "S" },
      user("Q"),
      answer("So", { tool_calls: [call("a", "f", { n: 1 })] }),
      result("a", "A"),
      user("R"),
    ],
    { tools: [{ type: "function", function: { name: "f", parameters } }] },
  );
  const older = [
    user("Q"),
    answer("So", { function_call: { name: "f", arguments: '{"n": 1}' } }),
    { role: "function", name: "f", content: "A" },
    user("R"),
  ];
  assert.is(
    prompt(plain, [{ role: "system", content: "S" }, ...older], { functions: [{ name: "f", parameters }] }),
    usual,
  );
  const text = (text) => ({ type: "text", text });
  const blocks = [
    user([text("Q")]),
    answer([text("So"), { type: "tool_use", id: "a", name: "f", input: { n: 1 } }]),
    user([{ type: "tool_result", tool_use_id: "a", content: [text("A")] }, text("R")]),
  ];
  assert.is(prompt(plain, blocks, { system: [text("S")], tools: [{ name: "f", input_schema: parameters }] }), usual);
  const failed = user([{ type: "tool_result", tool_use_id: "a", content: "No boat", is_error: true }]);
  assert.match(prompt(plain, blocks.with(2, failed)), /\[r\]Error: No boat$/);
});

test("an optional parameter keeps its type where the template reads no unions", () => {
  const typed =
    "{% for t in tools %}{{ t.function.name }}{% for k, p in t.function.parameters.properties.items() %}({{ k }}:{{ p.type }}){% endfor %}{% endfor %}";
  const parameters = { type: "object", properties: { via: { anyOf: [{ type: "string" }, { type: "null" }] } } };
  const tools = [{ type: "function", function: { name: "f", parameters } }];
  assert.is(prompt(over("{{ m.content }}", typed), [user("Q")], { tools }), "f(via:string)Q");
});

test("a result that is a list of data stays whole", () => {
  const hits = [{ type: "ferry", text: "Petrel", seats: 2 }];
  assert.match(
    prompt(plain, [user("Q"), calling(call("a", "f")), result("a", hits)]),
    JSON.stringify(hits).replace(/[:,]/g, "$& "),
  );
});

test("reasoning in a part, in tags or in the model's raw channels goes to the template's own place", () => {
  const expected = prompt(channels, [user("Q"), answer("A", { thinking: "Hm" })]);
  for (const content of [
    [
      { type: "thinking", thinking: "Hm" },
      { type: "text", text: "A" },
    ],
    "<think>\nHm\n</think>\n\nA",
    "<|kind|>musing<|text|>Hm<|end|><|go|>assistant<|kind|>final<|text|>A",
    "<|kind|>musing<|text|>Hm<|end|><|go|>assistant<|kind|>final<|text|>A<|end|>",
  ])
    assert.is(prompt(channels, [user("Q"), answer(content)]), expected);
  assert.is(
    prompt(channels, [user("Q"), answer("<|kind|>final<|text|>A")]),
    prompt(channels, [user("Q"), answer("A")]),
  );
  assert.is(prompt(channels, [user("Q"), answer("A", { thinking: "Hm", reasoning_content: "Hm\n" })]), expected);
});

test("an answer that speaks of the closing tag stays whole, or is refused", () => {
  const text = "It ends with `</think>` and then answers.";
  const messages = [user("Q"), answer(text), user("R")];
  const unlessGiven = over(
    "{{ m.reasoning_content if loop.last }}{{ m.content if m.reasoning_content is string else m.content.split('</think>')[-1] }}",
  );
  const eachPart = over("{% for p in m.content %}{{ p.text.split('</think>')[-1] }}{% endfor %}");
  for (const template of [unlessGiven, eachPart]) assert.is(prompt(template, messages), `Q${text}R`);
  assert.match(
    refusal(over("{{ m.content.split('</think>')[-1] }}"), messages),
    /cuts the assistant .*messages\[1\]\.content/,
  );
});

test("text beside a call is never printed after its result", () => {
  const textLast = over(`{% if m.role != 'tool' %}[{{ m.role[0] }}]${CALLS}
{%- if m.tool_calls and loop.nextitem %}({{ loop.nextitem.content }}){% endif %}{{ m.content }}{% endif %}`);
  const messages = [user("Q"), answer("Wait", { tool_calls: [call("a", "f")] }), result("a", "A")];
  assert.is(prompt(textLast, messages), "[u]Q[a]Wait[a]f{}(A)");
  assert.ok(changesOf(textLast, messages).includes("textAsAnswer messages.1.content"));
  assert.is(adapt(textLast, { messages }).messages[1].weight, 0);
});

test("where the template prints no mark for an image, a result's is moved and any other is refused", () => {
  const forUsers = over(
    `${CALLS}{% for p in m.content %}{{ p.text if p.type == 'text' else '<img>' if m.role == 'user' }}{% endfor %}`,
  );
  const seen = [
    { type: "image_url", image_url: { url: "x.png" } },
    { type: "text", text: "See" },
  ];
  assert.is(prompt(forUsers, [user(seen)]), "<img>See");
  assert.is(prompt(forUsers, [user("Q"), calling(call("a", "f")), result("a", seen)]), "Qf{}See<img>");
  assert.match(refusal(forUsers, [user("Q"), answer(seen)]), "(messages[1].content[0])");
  assert.match(refusal(plain, [{ ...user("See"), images: ["AAAA"] }]), "(messages[0].images[0])");
});

test("a field that the template never reads is reported, and refused where it is all that the message says", () => {
  assert.equal(changesOf(plain, [{ ...user("Q"), name: "Ada", id: "7" }]), ["unreadField messages.0.name"]);
  assert.match(refusal(plain, [user("Q"), { role: "assistant", text: "A" }]), "messages[1].text");
  assert.match(refusal(plain, [{ role: "user", parts: [{ text: "Q" }] }]), "messages[0].parts");
  assert.is(prompt(over("{{ m.content }}{{ m.text }}"), [user("Q"), { role: "assistant", text: "A" }]), "QA");
});

test("a document that the template leaves out is refused", () => {
  const firstOnly = over("{{ m.content }}", "{{ documents[0].text }}");
  assert.match(refusal(firstOnly, [user("Q")], { documents: [{ text: "One" }, { text: "Two" }] }), "(documents[1])");
});

test("a dropped text is noticed although the template's own text holds the same word", () => {
  const forgetful = compile("Say Hi to all.{% for m in messages[-5:] %}{{ m.content }}{% endfor %}");
  const messages = ["Hi", ..."BCDEF"].map(user);
  assert.match(refusal(forgetful, messages), 'drops the user message "Hi"');
});

test("a switch that the template takes out of a text is no loss", () => {
  const switches = over("{{ m.content.replace('/quiet', '') }}");
  assert.is(prompt(switches, [user("Be /quiet about a/b")]), "Be  about a/b");
});

test("a template's crash names the message that it crashes on", () => {
  const crashes = over("{{ m.content }}{{ m.content + 1 if loop.index == 7 }}");
  assert.match(
    refusal(
      crashes,
      [..."ABCDEFGH"].map((text, at) => (at % 2 ? answer(text) : user(text))),
    ),
    "refuses messages[6]",
  );
});

test.run();
