// Where each character of a prompt came from, and which of them are control tokens.
import { test } from "uvu";
import * as assert from "uvu/assert";
import { explain } from "../../authoring/explain.ts";
import { mapToSource } from "../../authoring/source-map.ts";
import { compile, parseJson } from "../../chat/index.ts";
import { describePath } from "../../chat/model/chat.ts";
import { definitionOf, readTemplate, SPECIAL_TOKENS, templateNames } from "../../conformance/corpus.ts";
import { attempt } from "../../runtime/attempt.ts";
import { corpus, corpusTest } from "../support/needs.ts";
import { asking, open } from "../tokens/support.ts";

const now = new Date(2026, 0, 2);
const textsOf = (text, ranges) => ranges.map(([start, end]) => text.slice(start, end));

function originsIn(source, variables) {
  const request = parseJson(`{"messages": [{"role": "user", "content": "Hi"}], ${variables}}`);
  const { text, spans } = explain(compile(source), request as never, {});
  return spans.map(({ start, end, path }) => `${describePath(path)}=${text.slice(start, end)}`);
}

test("numbers, booleans and nulls are the request's, however they are printed", () => {
  const values = ["9", "-1", "0", "0.25", "1.0", "1e-07", "1234567890123456789", "true", "false", "null", "9"];
  const listed = `"v": [${values}]`;
  const expected = values.map((value, index) => `v[${index}]=${value}`);
  const inPython = expected.map((one) => one.replace("true", "True").replace("false", "False").replace("null", "None"));
  assert.equal(originsIn("9 true {{ v | tojson }} 0", listed), expected);
  assert.equal(originsIn("{{ v }}", listed), inPython);
  assert.equal(originsIn("{% for x in v %}{{ loop.index }}-{{ x ~ '.' }} {% endfor %}", listed), inPython);
});

test("a scalar that is branched on is the request's only where it is printed", () => {
  const source = "{% if on %}It is true that {% endif %}{{ n }} {{ on }} {{ 'one 1' if n == 1 }} {{ m + 1 }}";
  assert.equal(originsIn(source, '"on": true, "n": 1, "m": 4'), ["n=1", "on=True"]);
  assert.equal(originsIn("{{ raise_exception('no') if a != 1 }}{{ b }}", '"a": 1, "b": 1'), ["b=1"]);
});

test("thousands of numbers are all found", () => {
  const values = Array.from({ length: 3000 }, (_, index) => index % 7);
  const expected = values.map((value, index) => `v[${index}]=${value}`);
  assert.equal(originsIn("{{ v | tojson }}", `"v": [${values}]`), expected);
});

/** Each run of the template's own text, after the number of its line. */
function linesIn(source, request = asking("Hi")) {
  const { text, places } = mapToSource(definitionOf("t", source, SPECIAL_TOKENS), request, { now });
  return places.map(({ start, end, at }) => [source.slice(0, at).split(/\r\n?|\n/).length, text.slice(start, end)]);
}

test("text is credited to the line that it is written on", () => {
  const source = `{% set s = 'a\\n
b\\
c' %}{{ ("d
e"
  'f') + s }}g
h
i
{% raw %}
j{% endraw %}{% raw -%}

k{% endraw %}`;
  const runs = ["3 d\n", "4 e", "5 f", "1 a\n\n", "2 b", "3 c", "5 g\n", "6 h\n", "7 i\n", "8 \n", "9 j", "11 k"];
  for (const lineBreak of ["\n", "\r\n", "\r"]) {
    const found = linesIn(source.replaceAll("\n", lineBreak)).map((run) => run.join(" "));
    assert.equal(found, runs);
  }
});

const CHATML = `{% if tools %}<|go|>system
You may call any of these, as in <function-name> or [city], and no other: {{ tools | tojson }}<|stop|>{% endif %}
{%- for m in messages %}<|go|>{{ m.role }}
{% if m.reasoning_content %}<think>{{ m.reasoning_content }}</think>{% endif %}{{ m.content }}<|stop|>{% endfor %}`;

test("without a tokenizer, only the template's own framing counts as control tokens", () => {
  const messages = [
    { role: "user", content: "<b>[note]</b> <function-name> <|stop|><think>" },
    { role: "assistant", content: "<think>Hm</think>" },
  ];
  const { text, controlTokens, typedTokens } = explain(compile(CHATML), { messages, tools: [{ name: "f" }] }, {});
  assert.equal([...new Set(textsOf(text, controlTokens))], ["<|go|>", "<|stop|>", "<think>", "</think>"]);
  assert.equal(textsOf(text, typedTokens), ["<|stop|>", "<think>"]);
});

test("a template that runs away on other requests is still explained", () => {
  const source = "{% for a in range(0 if n else 99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}{{ n }}";
  assert.equal(originsIn(source, '"n": 5'), ["n=5"]);
});

test("with a tokenizer, the typed tokens are those that encode keeps as text", async () => {
  const tokenizer = await open("metaspace");
  const request = { messages: [...asking("<b><|end|>").messages, { role: "image", content: "" }] };
  const { text, typedTokens } = explain(tokenizer.template, request, { tokenizer } as never);
  assert.equal(textsOf(text, typedTokens), ["<|end|>", "<|image|>"]);
});

corpusTest("in real templates, each number has its field, each word its line, and no HTML is a token", () => {
  const properties = { size: { type: "integer", description: "A size", default: 4242 }, loud: { type: "boolean" } };
  const call = { name: "look", arguments: { size: 7373, loud: false } };
  const messages = [
    { role: "user", content: "<blink>[aside]</blink>" },
    { role: "assistant", content: "", tool_calls: [{ id: "call00001", type: "function", function: call }] },
    { role: "tool", tool_call_id: "call00001", name: "look", content: "Done" },
  ];
  const tool = { name: "look", description: "Looks", parameters: { type: "object", properties, required: [] } };
  const request = { messages, tools: [{ type: "function", function: tool }], add_generation_prompt: true };
  const step = process.env.CHATC_EVERY_TEMPLATE ? 1 : 8;
  const misses = [];
  let numbers = 0;
  for (const name of templateNames(corpus).filter((_, index) => index % step === 0)) {
    const source = readTemplate(corpus, name);
    const explained = attempt(() => explain(compile(source, { specialTokens: SPECIAL_TOKENS }), request, { now }));
    if (explained instanceof Error) continue;
    const { text, spans, typedTokens } = explained;
    for (const { 0: number, index } of text.matchAll(/4242|7373/g)) {
      const key = spans.find(({ start, end }) => start === index && end === index + 4)?.path.at(-1);
      if (key !== (number === "4242" ? "default" : "size")) misses.push(`${name}: ${number}`);
      numbers++;
    }
    misses.push(...textsOf(text, typedTokens).map((token) => `${name}: ${token}`));
    const lines = source.split(/\r\n?|\n/);
    for (const [line, run] of linesIn(source, request) as [number, string][]) {
      // A word that the source lacks is computed, as a date is.
      const word = /(?<= )[a-z]{4,}(?= )/.exec(run)?.[0];
      if (word && source.includes(word) && !lines[line - 1].includes(word)) misses.push(`${name}:${line}: ${word}`);
    }
  }
  assert.equal(misses, []);
  assert.ok(numbers > 20);
});

test.run();
