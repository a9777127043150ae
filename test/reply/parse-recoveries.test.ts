// Each recovery, in each syntax that it can occur in, and the replies that it must leave alone.
import { test } from "uvu";
import * as assert from "uvu/assert";
import { parseReply } from "../../chat/index.ts";
import { streamFault } from "../../conformance/streaming.ts";
import { channels, chat, request, STYLES, value } from "./templates.ts";

const each = (item) => `{% for k, v in c.arguments | items %}${item}{% endfor %}`;
const calling = (call) => chat(`{% for c in calls %}${call}{% endfor %}`);
const TEMPLATES = {
  ...STYLES,
  channels,
  attributes: calling(`<run name="{{ c.name }}">${each(`<arg name="{{ k }}">${value("v")}</arg>`)}</run>`),
  pairs: calling(`<run>{{ c.name }}${each(`<key>{{ k }}</key><val>${value("v")}</val>`)}</run>`),
  escaped: calling(
    `<|go|>use:{{ c.name }}{{ '{' }}${each(`{{ k }}:<esc>${value("v")}<esc>{{ ',' if not loop.last }}`)}}<|stop|>`,
  ),
};

/** A call to "look" in each syntax, around what stands for its arguments. */
const AROUND = {
  body: (inner) => `<call>{"name": "look", "arguments": ${inner}}</call>`,
  named: (inner) => `<|calls|><|call|>fn.look:0<|args|>${inner}<|done|><|over|>`,
  tagged: (inner) => `<function=look>\n${inner}\n</function>`,
  nested: (inner) => `<|ns|><run name="look">${inner}<|ns|></run>`,
  quoted: (inner) => `<|call>use:look${inner}<call|>`,
  python: (inner) => `<|py|>[look(${inner})]<|yp|>`,
  attributes: (inner) => `<run name="look">${inner}</run>`,
  pairs: (inner) => `<run>look${inner}</run>`,
  escaped: (inner) => `<|go|>use:look${inner}<|stop|>`,
};

const PAIR = { text: "a", count: 1 };
const JSON_PAIR = JSON.stringify(PAIR);
const parameter = (key, text) => `<parameter=${key}>\n${text}\n</parameter>`;
const offering = (properties) => ({
  ...request,
  tools: [{ type: "function", function: { name: "look", parameters: { type: "object", properties } } }],
});

/** Checks the arguments of a reply's one call, and gives the recoveries that it needed. */
function recoveriesOf(style, text, values, asked = request) {
  const { content, tool_calls, recoveries } = parseReply(TEMPLATES[style], text, asked);
  assert.equal([content, tool_calls?.map((call) => call.function)], ["", [{ name: "look", arguments: values }]], text);
  assert.is(streamFault(TEMPLATES[style], text, asked), undefined);
  return recoveries;
}

/** A case is a syntax, the arguments as written or a whole reply in a list, and the arguments as read. */
const CASES = {
  "python-literal": [
    ["python", "items=(1, (2,), (), ('a', None)), count=(3)", { items: [1, [2], [], ["a", null]], count: 3 }],
    ["python", "items=[1_000, .5, 2., +3, 0x1f]", { items: [1000, 0.5, 2, 3, 31] }],
    ["python", `text='''it's\n"so"''', table={1: r'\\n'}`, { text: `it's\n"so"`, table: { 1: "\\n" } }],
    ["body", `{'items': (1, 2), "flag": True,}`, { items: [1, 2], flag: true }],
    ["tagged", parameter("items", "(1, 'a')"), { items: [1, "a"] }],
    ["quoted", "{items:(1,2)}", { items: [1, 2] }],
  ],
  "inner-quotes": [
    ["python", "text='say 'hi', then go', count=1", { text: "say 'hi', then go", count: 1 }],
    ["python", "text='print('hi')'", { text: "print('hi')" }],
    ["python", "items=['it's', 'b']", { items: ["it's", "b"] }],
    ["body", '{"text": "say "hi", then go", "count": 1}', { text: 'say "hi", then go', count: 1 }],
    ["named", '{"text": "<a href="x">y</a>"}', { text: '<a href="x">y</a>' }],
  ],
  "missing-comma": [
    ["body", '{"text": "a" "items": [1 2]\n"count": 1}', { ...PAIR, items: [1, 2] }],
    ["body", [`<call>{"name": "look" "arguments": ${JSON_PAIR}}</call>`], PAIR],
    ["quoted", "{text:<|q|>a<|q|>count:1}", PAIR],
    ["quoted", "{count:1 text:<|q|>a<|q|>}", PAIR],
    ["python", "text='a' count=1", PAIR],
  ],
  "json-in-tags": [
    ...["tagged", "attributes", "pairs", "nested", "python", "escaped"].map((style) => [style, JSON_PAIR, PAIR]),
  ],
  "self-closed-tag": [
    ["attributes", '<arg name="text"/><arg name="items" />', { text: "", items: [] }],
    ["tagged", `<parameter=text/>\n${parameter("count", 1)}`, { text: "", count: 1 }],
    ["pairs", "<key>text</key><val/>", { text: "" }],
    ["nested", "<|ns|><text/>", { text: "" }],
    ["attributes", ['<run name="look"/>'], {}],
    ["tagged", ["<function=look/>"], {}],
  ],
  "wrapped-arguments": [
    ["body", `{"arguments": ${JSON_PAIR}}`, PAIR],
    ["body", `{"input": {"parameters": ${JSON_PAIR}}}`, PAIR],
    ["named", `{"parameters": ${JSON.stringify(JSON_PAIR)}}`, PAIR],
    ["named", `{"name": "look", "arguments": ${JSON_PAIR}}`, PAIR],
    ["tagged", parameter("input", JSON_PAIR), PAIR],
    ["python", `arguments='${JSON_PAIR}'`, PAIR],
  ],
  parentheses: [
    ["quoted", "(text=<|q|>a<|q|>,count=1)", PAIR],
    ["quoted", "(text:<|q|>a<|q|>, count:1)", PAIR],
    ["quoted", "()", {}],
    ["named", '(text="a", count=1)', PAIR],
    ["escaped", "(text=<esc>a<esc>,count=<esc>1<esc>)", PAIR],
  ],
  "missing-word": [
    ["quoted", ["<|call>:look{}<call|>"], {}],
    ["quoted", ["<|call>use look{}<call|>"], {}],
    ["attributes", ['<run "look"></run>'], {}],
    ["named", ["<|calls|><|call|>.look:0<|args|>{}<|done|><|over|>"], {}],
  ],
  "stray-closer": [
    ["pairs", "</val>", {}],
    ["pairs", "</key><key>count</key></key><val>1</val>", { count: 1 }],
    ["pairs", "<key>count</key><val>1</val></val>", { count: 1 }],
    ["tagged", "</parameter>", {}],
    ["body", `${JSON_PAIR}}`, PAIR],
    ["named", `${JSON_PAIR}}`, PAIR],
    ["python", "count=1)", { count: 1 }],
  ],
  "missing-marker": [["body", ['<call>{"name": "look", "arguments": {}}'], {}]],
  "missing-quote": [["quoted", "{text:a<|q|>,count:1}", PAIR]],
  "shared-wrapper": [["body", ['<call>[{"name": "look", "arguments": {}}]</call>'], {}]],
  "usual-body": [["python", ['<|py|>{"name": "look", "arguments": {}}<|yp|>'], {}]],
  "other-header": [["channels", ["<|kind|>aside to=fn.look<|text|>{}<|call|>"], {}]],
  "unprinted-tags": [["body", [`[THINK]Hm.[/THINK]${AROUND.body("{}")}`], {}]],
  "fenced-call": [["body", [`\`\`\`\n${AROUND.body("{}")}\n\`\`\``], {}]],
};

for (const [recovery, cases] of Object.entries(CASES)) {
  test(recovery, () => {
    for (const [style, written, values] of cases) {
      const text = Array.isArray(written) ? written[0] : AROUND[style](written);
      const needed = recoveriesOf(style, text, values);
      assert.ok(needed.includes(recovery), `${text} needed ${needed}`);
    }
  });
}

test("what a template prints needs no recovery, whatever its keys and texts hold", () => {
  const odd = { "depth>m": "(1, 2)", "a=b, c": 'say "hi"', "x:y/": "it's", arguments: '{"a": 1}' };
  const asked = offering(Object.fromEntries(Object.keys(odd).map((key) => [key, { type: "string" }])));
  const tool_calls = [{ id: "abcdefghi", type: "function", function: { name: "look", arguments: odd } }];
  for (const style of Object.keys(AROUND)) {
    const messages = [...asked.messages, { role: "assistant", content: "", tool_calls }];
    const chatText = TEMPLATES[style].apply({ ...asked, messages, add_generation_prompt: false });
    assert.equal(recoveriesOf(style, chatText.slice(TEMPLATES[style].apply(asked).length), odd, asked), [], style);
  }
});

test("a wrapper stays if the tool has it, if it has a neighbour, or if it holds none of the tool's parameters", () => {
  const real = offering({ input: { type: "object" }, text: { type: "string" } });
  for (const [values, asked] of [[{ input: PAIR }, real], [{ input: PAIR, count: 2 }], [{ input: { other: 1 } }]])
    assert.equal(recoveriesOf("body", AROUND.body(JSON.stringify(values)), values, asked), []);
});

test("a call stays text where a recovery would have to guess, and a good one after it counts", () => {
  for (const [style, inner, good] of [
    ["body", '{"text": "a, "count": "b"}', "{}"],
    ["body", '{"text": "a"b}', "{}"],
    ["body", '{"items": [1-2]}', "{}"],
    ["python", "items=['a, maybe='b']", ""],
    ["python", "items=['a'b]", ""],
    ["attributes", `${JSON_PAIR}<arg name="flag">true</arg>`, ""],
  ]) {
    const broken = AROUND[style](inner);
    const { content, tool_calls } = parseReply(TEMPLATES[style], broken + AROUND[style](good), request);
    assert.equal([content, tool_calls?.length], [broken, 1], broken);
  }
});

test("the recoveries are no enumerable field of the message", () => {
  const message = parseReply(STYLES.python, AROUND.python("items=(1,)"), request);
  assert.equal([Object.keys(message), message.recoveries], [["role", "content", "tool_calls"], ["python-literal"]]);
});

test("the marker that ends a call's message is no content when another message follows", () => {
  const call = " to=fn.look<|kind|>json<|text|>{}<|call|>";
  const text = `${call}<|go|>assistant${call}<|go|>assistant<|kind|>final<|text|>Done.`;
  const { content, tool_calls } = parseReply(channels, text, request);
  assert.equal([content, tool_calls.length, streamFault(channels, text, request)], ["Done.", 2, undefined]);
});

test.run();
