import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { joined } from "../../authoring/tag/samples.ts";
import { tag } from "../../authoring/tag/tag.ts";
import { compile } from "../../chat/index.ts";
import { trace } from "../../chat/trace/trace.ts";
import { trainedRanges } from "../../chat/trace/trained.ts";
import { addTag } from "../../cli/tag.ts";
import { attempt } from "../../runtime/attempt.ts";
import { chatc as built } from "../cli/chatc.ts";
import { folderWith } from "../support/hub.ts";
import { chatcWith } from "../support/in-process.ts";
import { corpus, corpusTest, root, testIf } from "../support/needs.ts";

const chatc = chatcWith(addTag);
const { CHATC_PYTHON } = process.env;
const specialTokens = { bos_token: "<s>", eos_token: "</s>" };
const tagged = (source) => {
  const named = { name: "default", file: "t", source };
  return tag({ sources: [named], specialTokens }, named);
};

const PROMPT = "{% if add_generation_prompt %}<|assistant|>{% endif %}";
const eachMessage = (body) => `{% for m in messages %}${body}{% endfor %}${PROMPT}`;
const FORMS = {
  shared: eachMessage("{{ '<|' + m.role + '|>' + m.content + '<|end|>\\n' }}"),
  text: eachMessage("\r\n  {# a turn #}\r\n<|{{ m.role }}|>{{ m.content }}<|end|>\r\n  "),
  choice: eachMessage(
    "{{ ('<|assistant|>' ~ m.content ~ '</s>') if m.role == 'assistant' else '<|user|>' ~ m.content }}",
  ),
  macro: `{% macro turn(m) %}<|{{ m.role }}|>{{ m.content }}<|end|>\n{% endmacro %}${eachMessage("{{ turn(m) }}")}`,
  // The line break before a call is the header's unless something was printed before it.
  breaks: `${eachMessage(
    "<|{{ m.role }}|>{% if m.reasoning_content %}{{ '\\n<think>' ~ m.reasoning_content ~ '</think>' }}{% endif %}" +
      "{% if m.content %}{{ '\\n' ~ m.content }}{% endif %}" +
      "{% for c in m.tool_calls %}{{ '\\n<call>' ~ c.function | tojson ~ '</call>' }}{% endfor %}</s>",
  )}{{ '\\n' if add_generation_prompt }}`,
  scopes: eachMessage(
    "<|{{ m.role }}|>{% if m.role == 'assistant' %}{{ m.content }}{% set end = '</s>' %}{% endif %}" +
      "{% if end %}{{ end }}{% continue %}{% endif %}{{ m.content }}",
  ),
};

const user = { role: "user", content: "Hi" };
const reply = { role: "assistant", content: "Hello there" };
const call = { id: "abcdefghi", type: "function", function: { name: "add", arguments: { a: 1 } } };
const parameters = { type: "object", properties: { a: { type: "integer", description: "A term" } }, required: ["a"] };
const result = { role: "tool", name: "add", tool_call_id: call.id, content: "2" };
const REQUESTS = [
  { messages: [user, reply, user, reply] },
  { messages: [user, reply, user], add_generation_prompt: true },
  { messages: [user, { ...reply, reasoning_content: "Be kind" }] },
  {
    messages: [user, { role: "assistant", content: "", tool_calls: [call] }, result, reply],
    tools: [{ type: "function", function: { name: "add", description: "Adds", parameters } }],
  },
];

const RENDER = `
import json, sys
from transformers.utils.chat_template_utils import render_jinja_template
def render(source, request):
    texts, ranges = render_jinja_template([request.pop("messages")], chat_template=source,
        return_assistant_tokens_mask=True, bos_token="<s>", eos_token="</s>", **request)
    units = lambda at: len(texts[0][:at].encode("utf-16-le")) // 2
    return texts[0], [[units(at) for at in span] for span in ranges[0]]
print(json.dumps([render(*case) for case in json.load(sys.stdin)]))
`;

/** Tags each template, compares Python's text and mask with those derived from the original, and gives the refused names. */
function missesAmong(sources) {
  const misses = [];
  const cases = Object.entries(sources).flatMap(([name, source]) => {
    const after = attempt(() => tagged(source));
    if (typeof after !== "string") misses.push(name);
    if (typeof after !== "string" || after === source) return [];
    return REQUESTS.flatMap((request) => {
      const expected = attempt(() => ({ ...trace(compile(source, { specialTokens }), request) }));
      if (expected instanceof Error) return [];
      // A chat whose call the template drops has no right mask.
      const dropsCall = request.tools && !expected.spans.some(({ path }) => path[2] === "tool_calls");
      return dropsCall ? [] : { name, after, request, expected };
    });
  });
  const input = JSON.stringify(cases.map(({ after, request }) => [after, request]));
  const answers = JSON.parse(execFileSync(CHATC_PYTHON, ["-c", RENDER], { input, stdio: "pipe" }).toString());
  assert.ok(cases.length > Object.keys(sources).length);
  for (const [at, { name, expected }] of cases.entries())
    assert.equal(
      [answers[at][0], joined(answers[at][1])],
      [expected.text, joined(expected.assistant)],
      `${name}: ${JSON.stringify(expected.text)}`,
    );
  return misses;
}

const read = (folder, names) =>
  Object.fromEntries(names.map((name) => [name, readFileSync(join(folder, name), "utf8")]));
const pythonTest = testIf(CHATC_PYTHON, "Python transformers in CHATC_PYTHON");

pythonTest("Python gives the same text and the derived mask for our own templates", () => {
  const folder = join(root, "conformance/cases/templates");
  assert.equal(missesAmong({ ...FORMS, ...read(folder, readdirSync(folder)) }), []);
});

(CHATC_PYTHON ? corpusTest : pythonTest)("and for a sample of the corpus", () => {
  const names = [
    "qwen3-unsloth",
    "glm4-0414",
    "gemma4-e2b",
    "kimi-k2.5",
    "solar-open-100b",
    "llama-guard-3-11b-vision",
  ];
  const sources = read(
    join(corpus, "templates"),
    names.map((name) => `${name}.jinja`),
  );
  assert.equal(missesAmong(sources), ["llama-guard-3-11b-vision.jinja"]);
});

test("a turn of several blocks is trained or left out whole", () => {
  const template = compile(tagged(FORMS.scopes), { specialTokens });
  const trained = (replies, first = 0) => {
    const request = { messages: replies.flatMap((rest) => [user, { ...reply, ...rest }]) };
    const traced = trace(template, request);
    assert.ok(traced.assistant.length > replies.length);
    return joined(trainedRanges(request, traced, first)).map((range) => traced.text.slice(...range));
  };
  assert.equal(trained([{ content: "A", weight: 0 }, { content: "B" }]), ["B</s>"]);
  assert.equal(trained([{ content: "A" }, { content: "B", weight: 0 }]), ["A</s>"]);
  assert.equal(trained([{ content: "A" }, { content: "B" }], 3), ["B</s>"]);
  assert.equal(trained([{ content: "A" }, { content: "", weight: 0 }, { content: "C" }]), ["A</s>", "C</s>"]);
});

test("a reply that lacks the header which every sample had is masked whole", () => {
  const turn =
    "{% set text = ('' if '!' in m.content else '<|assistant|>') ~ m.content ~ (m.tool_calls or '') ~ '</s>' %}{{ text }}";
  const source = eachMessage(`{% if m.role == 'assistant' %}${turn}{% else %}<|user|>{{ m.content }}{% endif %}`);
  const messages = [user, { ...reply, content: "Yes!" }, user, reply];
  const { text, assistant } = trace(compile(tagged(source), { specialTokens }), { messages });
  assert.equal(
    joined(assistant).map((range) => text.slice(...range)),
    ["Yes!</s>", "Hello there</s>"],
  );
});

test("a sum that is split still refuses content that is not text", () => {
  const source = eachMessage("{{ '<|' + m.role + '|>' + m.content }}{{ eos_token }}");
  assert.throws(() => compile(tagged(source), { specialTokens }).apply({ messages: [user, { ...reply, content: 7 }] }));
});

test("the command keeps the layout, the line ends and the BOM, and tags only once", async () => {
  const file = (...turn) =>
    ["\ufeff{%- for m in messages %}", "  {%- if m.role == 'assistant' %}", "    {#- A reply #}", ...turn]
      .concat("  {%- else %}", "    {{- '<|user|>' ~ m.content }}", "  {%- endif %}", "{%- endfor %}", PROMPT)
      .join("\r\n");
  const turn = "m.content ~ (m.tool_calls or '') ~ eos_token";
  const cwd = folderWith({ "t.jinja": file(`    {{- '<|assistant|>' ~ ${turn} }}`) });
  assert.is((await built(["tag", "--check", "t.jinja"], { cwd })).status, 1);
  for (const word of ["tagged", "already tagged"]) {
    const { status, stderr } = await chatc(["tag", "t.jinja"], { cwd });
    assert.equal([status, stderr.trim().split("\n").at(-1)], [0, `t.jinja: ${word}`]);
  }
  const lines = ["{{- '<|assistant|>' }}", "{%- generation %}", `{{- ${turn} }}`, "{%- endgeneration %}"];
  assert.is(readFileSync(join(cwd, "t.jinja"), "utf8"), file(...lines.map((line) => `    ${line}`)));
});

test("a template that can't be tagged is left alone, with the reason", async () => {
  const source = `{% filter trim %}${FORMS.shared}{% endfilter %}`;
  const cwd = folderWith({ "t.jinja": source });
  const { status, stderr } = await chatc(["tag", "t.jinja"], { cwd });
  assert.is(status, 1);
  assert.match(stderr, /t\.jinja is left as it is: `\{% filter trim.*can't be split/);
  assert.is(readFileSync(join(cwd, "t.jinja"), "utf8"), source);
});

test.run();
