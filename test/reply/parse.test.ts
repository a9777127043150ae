import fc from "fast-check";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { compile, createReplyParser, parseReply } from "../../chat/index.ts";
import { argumentsText } from "../../chat/model/calls.ts";
import { Cursor } from "../../chat/reply/parse/cursor.ts";
import { messageOf, piecesOf, startedCalls } from "../../conformance/streaming.ts";
import { channels, request, STYLES } from "./templates.ts";

const plain = (value) => JSON.parse(JSON.stringify(value));
const callsIn = (message) => message.tool_calls?.map((call) => call.function);
const said = (content) => ({ role: "assistant", content });

function generated(template, message) {
  const prompt = template.apply({ ...request, enable_thinking: false });
  return template
    .apply({ ...request, messages: [...request.messages, message], add_generation_prompt: false })
    .slice(prompt.length);
}

const streamed = (template, text, sizes, asked = request) => messageOf(piecesOf(template, text, asked, sizes));

const awkward = fc.constantFrom(
  "12345",
  "true",
  "  a\n    b\n",
  '"',
  "'",
  "\\",
  "</parameter>",
  "</call>",
  "), x=",
  "é😀",
  "{",
  " ",
);
const text = fc.array(fc.oneof(awkward, fc.string({ maxLength: 4 })), { maxLength: 4 }).map((parts) => parts.join(""));
const values = fc.record(
  {
    text,
    count: fc.integer(),
    ratio: fc.integer().map((n) => n + 0.5),
    flag: fc.boolean(),
    items: fc.array(fc.oneof(text, fc.constant(null)), { maxLength: 2 }),
    table: fc.record({ inner: text }),
    maybe: fc.constantFrom(null, "007", "1.5"),
  },
  { requiredKeys: [] },
);
const calls = fc.array(fc.record({ name: fc.constantFrom("look", "files.read-all"), arguments: values }), {
  minLength: 1,
  maxLength: 3,
});
const sizes = fc.array(fc.integer({ min: 1, max: 9 }), { minLength: 1, maxLength: 5 });

for (const [style, template] of Object.entries(STYLES)) {
  const asked = { ...request, enable_thinking: false };

  test(`${style}: rendered calls parse back, whole and in any pieces`, () => {
    const property = fc.property(calls, sizes, (made, cuts) => {
      const tool_calls = plain(made).map((call) => ({ id: "abcdefghi", type: "function", function: call }));
      const reply = generated(template, { ...said("One moment."), reasoning_content: "Hm.", tool_calls });
      const message = parseReply(template, reply, asked);
      assert.equal(
        { ...message, tool_calls: callsIn(message) },
        { ...said("One moment."), reasoning_content: "Hm.", tool_calls: plain(made) },
        reply,
      );
      assert.equal(streamed(template, reply, cuts, asked), message);
      assert.equal(
        startedCalls(piecesOf(template, reply, asked, cuts, true)).map(([, ...rest]) => rest),
        message.tool_calls.map((call) => [call.function.name, argumentsText(call)]),
        reply,
      );
    });
    fc.assert(property, { seed: 1, numRuns: 40 });
  });

  test(`${style}: a call that is cut off before its arguments end comes back as content`, () => {
    const call = {
      id: "abcdefghi",
      type: "function",
      function: { name: "look", arguments: { text: "a b", count: 2 } },
    };
    const reply = generated(template, { ...said(""), tool_calls: [call] }).replace(/<\|end\|>$/, "");
    assert.is(parseReply(template, reply, asked).tool_calls.length, 1);
    for (let length = 0; length < reply.length; length++) {
      const cut = reply.slice(0, length);
      const message = parseReply(template, cut, asked);
      if (message.tool_calls) assert.equal(callsIn(message), [call.function], cut);
      else assert.equal(message, said(cut));
    }
  });

  test(`${style}: any text gives the same message whole and streamed`, () => {
    const parts = fc.constantFrom(
      "<think>",
      "</think>",
      "<call>",
      "</call>",
      "<|end|>",
      "\n",
      " ",
      "a",
      "{",
      "}",
      '"name": "look"',
      ", ",
      '"arguments": {}',
      "<function=look>",
      "</function>",
      "<parameter=text>",
      "</parameter>",
      "<|py|>[",
      "look(",
      ")]",
      "<|yp|>",
      "[CALLS][",
      "]",
      "😀",
      "<",
      "\n```",
      "<answer>",
    );
    const property = fc.property(fc.array(parts, { maxLength: 14 }), sizes, (chosen, cuts) => {
      assert.equal(streamed(template, chosen.join(""), cuts), parseReply(template, chosen.join(""), request));
    });
    fc.assert(property, { seed: 2, numRuns: 250 });
  });
}

test("text comes as soon as it is certain, and a partial marker is held back", () => {
  const parser = createReplyParser(STYLES.body, request);
  assert.equal(parser.push("Hello <ca"), [{ type: "content", text: "Hello" }]);
  assert.equal(parser.push("t> and"), [{ type: "content", text: " <cat> and" }]);
  assert.equal(parser.push("<|en"), []);
  assert.equal([...parser.push("d|>"), ...parser.end()], []);
});

test("the request's prompt decides whether reasoning is already open", () => {
  const { opened } = STYLES;
  assert.equal(parseReply(opened, "Hm.\n</think>\n\nYes.<|end|>", request), {
    ...said("Yes."),
    reasoning_content: "Hm.",
  });
  assert.equal(parseReply(opened, "Still thinking", request), { ...said(""), reasoning_content: "Still thinking" });
  assert.equal(parseReply(opened, "Yes.", { ...request, enable_thinking: false }), said("Yes."));
});

test("a call inside reasoning is only a thought", () => {
  const call = '<call>{"name": "look", "arguments": {}}</call>';
  assert.equal(parseReply(STYLES.opened, `Maybe ${call}?</think>No.`, request), {
    ...said("No."),
    reasoning_content: `Maybe ${call}?`,
  });
  assert.is(parseReply(STYLES.opened, `So: ${call}`, request).tool_calls.length, 1);
});

test("a prompt that runs past a limit is an error, and not taken for one that opens no reasoning", () => {
  const template = compile(`{% for m in messages %}{% if m.content == "Run" %}{{ range(10 ** 9) | list }}{% endif %}
{%- if m.reasoning %}<think>{{ m.reasoning }}</think>{% endif %}{{ m.content }}{% endfor %}`);
  const ask = (content) => parseReply(template, "Yes.", { messages: [{ role: "user", content }] });
  assert.equal(ask("Go"), said("Yes."));
  assert.throws(
    () => ask("Run"),
    (error) => error.kind === "limit",
  );
});

test("reasoning that holds thousands of calls is read in linear work, whole and streamed", () => {
  const { accept } = Cursor.prototype;
  const work = (count, gap, read) => {
    const thought = `<call>{"name": "look", "arguments": {}}</call>${gap}`.repeat(count);
    let steps = 0;
    Cursor.prototype.accept = function (wanted) {
      steps++;
      return accept.call(this, wanted);
    };
    try {
      assert.equal(read(`${thought}</think>No.`), { ...said("No."), reasoning_content: thought.trimEnd() });
    } finally {
      Cursor.prototype.accept = accept;
    }
    return steps;
  };
  for (const read of [
    (text) => parseReply(STYLES.opened, text, request),
    (text) => streamed(STYLES.opened, text, [16]),
  ]) {
    for (const gap of ["\n", " or "]) assert.ok(work(2000, gap, read) < 6 * work(400, gap, read));
  }
});

test("reasoning is found in a template that only cuts it from earlier turns", () => {
  const template = compile(
    "{% for m in messages %}<|{{ m.role }}|>{{ m.content.split('</muse>')[-1] }}<|end|>{% endfor %}",
  );
  assert.equal(parseReply(template, "<muse>Hm.</muse>Yes."), { ...said("Yes."), reasoning_content: "Hm." });
});

test("malformed calls are content, and good ones beside them still count", () => {
  const [bad, good] = [
    '<call>{"name": "look", "arguments": {text: 1}}</call>',
    '<call>{"arguments": "{}", "name": "look"}</call>',
  ];
  assert.equal(parseReply(STYLES.body, bad, request), said(bad));
  const message = parseReply(STYLES.body, bad + good, request);
  assert.equal([message.content, callsIn(message)], [bad, [{ name: "look", arguments: {} }]]);
});

test("with no marker, only the name of a tool on offer makes JSON a call", () => {
  const person = '{"name": "Ada", "parameters": {}}';
  assert.equal(parseReply(STYLES.bare, person, request), said(person));
});

test("an empty list of tools rules calls out", () => {
  const call = '<call>{"name": "look", "arguments": {}}</call>';
  assert.equal(parseReply(STYLES.body, call, { ...request, tools: [] }), said(call));
  assert.is(parseReply(STYLES.body, call, { ...request, tools: undefined }).tool_calls.length, 1);
});

test("ids are the model's, or else differ between calls and turns", () => {
  const list = '[CALLS][{"id": "own", "function": {"name": "look", "arguments": {}}}]';
  assert.is(parseReply(STYLES.list, list, request).tool_calls[0].id, "own");
  const twice = "<|py|>[look(), look()]<|yp|>";
  const later = { ...request, messages: [...request.messages, said("Hi"), ...request.messages] };
  const ids = [request, later].flatMap((asked) =>
    parseReply(STYLES.python, twice, asked).tool_calls.map(({ id }) => id),
  );
  assert.is(new Set(ids).size, 4);
  for (const id of ids) assert.match(id, /^[a-z\d]{9}$/);
});

test("a big integer is exact, and __proto__ is an ordinary key", () => {
  const [call] = callsIn(
    parseReply(STYLES.python, "<|py|>[look(count=12345678901234567890, __proto__={'a': 1})]<|yp|>", request),
  );
  assert.equal(Object.entries(call.arguments), [
    ["count", 12345678901234567890n],
    ["__proto__", { a: 1 }],
  ]);
});

test("a call whose name stands in the header may have the header's parts in another order", () => {
  const template = channels;
  const reply = '<|kind|>aside to=fn.look <|as|>json<|text|>{"count": 1}<|call|>';
  const message = parseReply(template, reply, request);
  assert.equal([message.content, callsIn(message)], ["", [{ name: "look", arguments: { count: 1 } }]]);
  assert.equal(streamed(template, reply, [1]), message);
  assert.equal(parseReply(template, "<|kind|>final<|text|>Hi<|end|>", request), said("Hi"));
});

test("long and hostile replies are read", () => {
  const long = "line <b>\n".repeat(20000);
  const reply = `<function=look>\n<parameter=text>\n${long}\n</parameter>\n</function>`;
  assert.is(streamed(STYLES.tagged, reply, [5]).tool_calls[0].function.arguments.text, long);
  for (const noise of ["<call>{", '<call>{"a": [', "<function=a><parameter=b>", "<|end|> ", "<|py|>[a(b="].map(
    (one) => `${one.repeat(1000)}.`,
  )) {
    for (const template of [STYLES.body, STYLES.tagged, STYLES.python])
      assert.is(parseReply(template, noise, request).content, noise);
  }
});

test.run();
