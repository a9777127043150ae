// Replies that stray from what their template prints.
import { test } from "uvu";
import * as assert from "uvu/assert";
import { compile, parseReply } from "../../chat/index.ts";
import { streamFault } from "../../conformance/streaming.ts";
import { channels, request, STYLES } from "./templates.ts";

const { body, tagged, named, bare, python, nested, quoted, list } = STYLES;
const [ONE, TWO] = [1, 2].map((count) => ({ name: "look", arguments: { count } }));
const [A, B] = [ONE, TWO].map((call) => JSON.stringify(call));
const PAIR = { name: "look", arguments: { text: "a", count: 1 } };
const parameter = (key, value) => `<parameter=${key}>\n${value}\n</parameter>\n`;

function reads(template, text, content, calls = [], reasoning = undefined, asked = request) {
  const message = parseReply(template, text, asked);
  assert.equal(
    [message.content, message.tool_calls?.map((call) => call.function) ?? [], message.reasoning_content],
    [content, calls, reasoning],
    text,
  );
  assert.is(streamFault(template, text, asked), undefined);
}

const staysText = (template, text) => reads(template, text, text);

test("a call may lack its opener or its closer", () => {
  reads(body, `Sure. ${A}\n</call>`, "Sure.", [ONE]);
  reads(body, `<call>${A}<|end|>`, "", [ONE]);
  reads(body, `<call>${A}\n<call>${B}</call></call>`, "", [ONE, TWO]);
  reads(body, A, "", [ONE]);
  reads(named, '<|call|>look:0<|args|>{"count": 1}<|done|>', "", [ONE]);
  reads(named, '<|calls|><|call|>fnlook3{"count": 1}<|done|><|over|>', "", [ONE]);
  reads(quoted, "Sure.\nuse:look{count:1}<call|>", "Sure.", [ONE]);
  reads(python, "<|py|>[look(count=1)]<|end|>", "", [ONE]);
});

test("what lacks a tag must name a tool, and have another tag or be the whole reply", () => {
  staysText(body, `You could send ${A}`);
  staysText(body, `${A} is what you would send.`);
  staysText(body, '{"name": "Ada", "arguments": {}}</call>');
  staysText(bare, `You could send ${A} to it.`);
  reads(body, `${A}\n<call>${B}</call>`, A, [TWO]);
});

test("a parameter may lack a tag, where the tool's next one or the call's end follows", () => {
  reads(tagged, `<function=look>\n<parameter=text>\na\n${parameter("count", 1)}</function>`, "", [PAIR]);
  reads(tagged, "<function=look>\n<parameter=count>\n1\n</function>", "", [ONE]);
  reads(tagged, `<function=look>\n${parameter("count", 1)}<|end|>`, "", [ONE]);
  staysText(tagged, `<function=look>\n${parameter("count", 1)}`);
  const text = "a\n<parameter=other>\n</function> b";
  reads(tagged, `<function=look>\n${parameter("text", text)}</function>`, "", [{ name: "look", arguments: { text } }]);
});

test("a string in a tagged list or object may hold the closing tags", () => {
  const text = "a</parameter></function><parameter=count>b</parameter><parameter=flag>";
  const values = { items: [text], table: { inner: text } };
  const written = Object.entries(values).map(([key, value]) => parameter(key, JSON.stringify(value)));
  reads(tagged, `<function=look>\n${written.join("")}</function>`, "", [{ name: "look", arguments: values }]);
});

test("a call inside reasoning counts only if nothing but closers follows it", () => {
  const call = `<call>${A}</call>`;
  for (const closers of ["", "</think>", "\n</think>\n\n<|end|>"])
    reads(body, `<think>So.${call}${closers}`, "", [ONE], "So.");
  reads(body, `<think>So.${call} Or not`, "", [], `So.${call} Or not`);
  reads(body, `<think>So.${call}</think>No.`, "No.", [], `So.${call}`);
  reads(body, `<think>So.${call}</think><call>${B}</call>`, "", [TWO], `So.${call}`);
});

test("several calls may share a wrapper, and a good one counts beside a broken one", () => {
  for (const both of [`${A}\n${B}`, `${A}, ${B}`, `[${A}, ${B}]`]) reads(body, `<call>${both}</call>`, "", [ONE, TWO]);
  reads(bare, `Both. ${A}; ${B}`, "Both.", [ONE, TWO]);
  const broken = '<|calls|><|call|>fn.look:0<|args|>{"count": <|done|>';
  reads(named, `${broken}<|call|>fn.look:1<|args|>{"count": 2}<|done|><|over|>`, broken, [TWO]);
  staysText(list, `[CALLS][{"function": ${A}}, {"function": {"name": "lo`);
});

test("where the template prints no marker, a model's own or one that it asks for is no content", () => {
  reads(bare, `<|tool_start|>${A}<|tool_end|>`, "", [ONE]);
  const asking = compile(`{% if tools %}Write calls as run[{"name": …}]. {{ tools | tojson }}{% endif %}
{%- for m in messages %}<|{{ m.role }}|>{{ m.content }}{% for c in m.tool_calls %}{{ c.function | tojson }}{% endfor %}<|end|>{% endfor %}`);
  reads(asking, `run[${A}, ${B}]`, "", [ONE, TWO]);
});

test("the usual body is read in any template's wrapper", () => {
  reads(python, `<|py|>${A}<|yp|>`, "", [ONE]);
});

test("a quote that is a marker may be a plain one, or lack its opener", () => {
  reads(quoted, `<|call>use:look{text:'a',"count": 1}<call|>`, "", [PAIR]);
  reads(quoted, "<|call>use:look{text:a<|q|>,count:1}<call|>", "", [PAIR]);
  staysText(quoted, "<|call>use:look{count:many,text:<|q|>}<|q|>}<call|>");
});

test("a call in a code fence counts only as the whole reply", () => {
  const call = `<call>${A}</call>`;
  reads(body, `\`\`\`json\n${A}\n\`\`\`<|end|>`, "", [ONE]);
  reads(body, `<think>Hm.</think>\`\`\`\n${call}\n\`\`\``, "", [ONE], "Hm.");
  for (const fence of ["```", "~~~"]) {
    staysText(body, `It says:\n${fence}\n${call}\n${fence}`);
    staysText(body, `${fence}\n${call}\n${fence}\nI won't.`);
    reads(body, `${fence}\nls\n${fence}\n${call}`, `${fence}\nls\n${fence}`, [ONE]);
  }
  staysText(body, `Like so:\n\`\`\`\`\n\`\`\`\n${call}\n\`\`\`\n\`\`\`\``);
  staysText(body, `Write \`${call}\` for that.`);
  reads(body, `Running \`ls\`${call}`, "Running `ls`", [ONE]);
});

test("a turn of several messages may have headers that the template doesn't print", () => {
  const [thought, go] = ["<|kind|>musing<|text|>Hm.", "<|go|>assistant"];
  const call = `${go}<|kind|>aside to=fn.look <|as|>json<|text|>{"count": 1}<|call|>`;
  reads(channels, `${thought}<|end|>${go}<|kind|>aside<|text|>Sure.<|end|>${call}`, "Sure.", [ONE], "Hm.");
  reads(channels, `${thought}<|end|>${go}<|kind|>aside to=assistant<|kind|>final<|text|>Yes.`, "Yes.", [], "Hm.");
  reads(channels, `<|kind|>musing to=assistant<|text|>Hm.${go}<|kind|>final<|text|>Yes.`, "Yes.", [], "Hm.");
  reads(channels, `${thought}<|kind|>final<|text|>Yes.`, "Yes.", [], "Hm.");
  reads(channels, `${go} to=web<|text|>tides`, "assistant to=web<|text|>tides");
});

test("the marker after a call is no content, even if the template prints another", () => {
  const call = (count, end) => ` to=fn.look<|kind|>json<|text|>{"count": ${count}}${end}`;
  for (const end of ["<|call|>", "<|over|>"]) {
    reads(channels, call(1, end), "", [ONE]);
    reads(channels, `${call(1, end)}<|go|>assistant${call(2, end)}`, "", [ONE, TWO]);
    reads(channels, `${call(1, end)}<|go|>assistant<|kind|>final<|text|><|a|> is it.`, "<|a|> is it.", [ONE]);
  }
  reads(channels, `${call(1, "")}<|kind|>final<|text|>Yes.`, "Yes.", [ONE]);
});

test("reasoning and its answer may have tags that the template never prints", () => {
  const chat = "{% for m in messages %}<|{{ m.role }}|>{{ m.content }}<|end|>{% endfor %}";
  const asked = { messages: request.messages };
  reads(compile(chat), "<think>Hm.</think>\n<answer>\nYes.\n</answer>", "Yes.", [], "Hm.", asked);
  reads(
    compile(`Use <|think_begin|><|think_end|> or [THOUGHT][/THOUGHT].${chat}`),
    "[THOUGHT]Hm.[/THOUGHT]Yes.",
    "Yes.",
    [],
    "Hm.",
    asked,
  );
  reads(compile(chat), "Say <think>Hm.</think>", "Say <think>Hm.</think>", [], undefined, asked);
  const wanted = { messages: [{ role: "user", content: "Put it in <answer> tags." }] };
  reads(body, "<think>Hm.</think><answer>4</answer>", "<answer>4</answer>", [], "Hm.", wanted);
});

test("nested tags are lists and objects, whose leaves the schema types", () => {
  const tag = (key, inner) => `<|ns|><${key}>${inner}<|ns|></${key}>`;
  const call = (inner) => `<|ns|><run name="look">${inner}<|ns|></run>`;
  const table = tag("inner", "12") + tag("rows", tag("li", tag("n", "1")) + tag("li", tag("li", "true")));
  reads(nested, call(tag("items", "") + tag("table", table)), "", [
    { name: "look", arguments: { items: [], table: { inner: "12", rows: [{ n: 1 }, [true]] } } },
  ]);
  reads(nested, call(tag("table", tag("li", "x"))), "", [{ name: "look", arguments: { table: { li: "x" } } }]);
});

test.run();
