import { test } from "uvu";
import * as assert from "uvu/assert";
import { CHATML, places, reportOn } from "./checked.ts";

const rare = (code) => `{% if rare %}\n${code}{% endif %}${CHATML}`;
const messageOf = (source, rule) => reportOn(source).findings.find((finding) => finding.rule === rule)?.message ?? "";

test("a sound template has no findings", () => assert.equal(places(CHATML), []));

test("a syntax error is a finding, with columns in code points", () => {
  assert.equal(places("a\r\n😀{{ 1 + }}"), ["2:9 error syntax"]);
  assert.is(reportOn("{% if a %}").findings[0].message, "This if has no {% endif %}");
});

test("what would fail is found in branches that never run, once each", () => {
  assert.equal(places(rare("😀{{ a | trimm }}")), ["2:9 error unknown-filter"]);
  assert.equal(places("{{ a | trimm }}{{ a is None }}"), ["1:8 error unknown-filter", "1:24 error unknown-test"]);
  assert.equal(places(rare("{{ a | map('uper') | selectattr('b', 'nope') }}")), [
    "2:12 error unknown-filter",
    "2:38 error unknown-test",
  ]);
  assert.equal(places(rare("{% set _ = a.b.append(1) %}")), ["2:15 error mutation"]);
  assert.equal(places(rare("{{ a.toUpperCase() }}")), ["2:5 error unknown-method"]);
  assert.match(messageOf(rare("{{ raise_exeption('a') }}"), "unknown-function"), 'Did you mean "raise_exception"');
});

test("the template's macros and the caller's extensions are known", () => {
  assert.equal(places(rare("{% macro f() %}{% endmacro %}{% set ns = namespace(pop=f) %}{{ ns.pop() }}{{ f() }}")), []);
  assert.equal(places(rare("{{ today() if today is defined }}")), []);
  const extensions = { filters: { shout: String }, globals: { today: Date, kit: {} } };
  assert.equal(places(rare("{{ a | shout }}{{ today() }}{{ kit.update() }}"), "", extensions), []);
});

test("a runaway is an error, and a template that renders nothing a warning", () => {
  const runaway = "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}";
  assert.match(places(runaway).join(), /^1:\d+ error limit$/);
  assert.equal(places("\n{{- query.text }}"), ["2:10 warning fails"]);
});

test("leaking whitespace is found where it stands, with any line ending", () => {
  const lines = [
    "{{ bos_token }}",
    "{% for m in messages %}",
    "    {{ m.content + '\\n' }}",
    "    {% if m.name %}",
    "        Name:",
    "        {{ m.name -}}",
    "    {% endif %}",
    "",
    "    {% set a = 1 %} ",
    "{% endfor %}",
  ];
  const expected = ["1:16", "3:1", "3:27", "5:1", "6:1", "8:1", "9:20"].map((at) => `${at} warning whitespace`);
  for (const ending of ["\n", "\r\n"]) assert.equal(places(lines.join(ending), "whitespace"), expected);
});

test("whitespace that is meant, or that never reaches the prompt, is no leak", () => {
  for (const source of [
    "{% for m in messages %}\n{{ m.content + eos_token }}\n{% endfor %}",
    "{% for m in messages %}\n    {{- m.content }}\n{%- endfor %}",
    '{% for m in messages %}\n    "text": {{ m.content }}{% if 1 %},{% endif %}\n\n{% endfor %}',
    "{% if not messages %}\n    {{ raise_exception('No') }}\n{% endif %}",
    "{% raw %}\n\n  {% endraw %}",
    "{% macro f() %}\n    {{ 'a' }}\n{% endmacro %}{{ f() | trim }}",
    "{% set unused %}\n    {{ 'a' }}\n{% endset %}",
  ])
    assert.equal(places(source, "whitespace"), [], source);
  assert.equal(places("{% macro f() %}\n    {{ 'a' -}}\n{% endmacro %}{{ f() }}", "whitespace"), [
    "2:1 warning whitespace",
  ]);
});

test("a value that reaches the prompt in Python's spelling is found", () => {
  const inTools = (code) => `{% for t in tools or [] %}${code}{% endfor %}${CHATML}`;
  assert.match(messageOf(inTools("{{ t }}"), "python-value"), /^t prints a dict.*tojson/);
  assert.match(
    messageOf(inTools("{{ 'a' ~ t.function.parameters.required }}"), "python-value"),
    /required prints a list/,
  );
  assert.match(messageOf(inTools("{% set s = loop.last | string %}{{s}}"), "python-value"), /^loop.last prints True/);
  assert.match(messageOf(`{{ 1 if rare else documents }}${CHATML}`, "python-value"), /^documents prints None/);
  assert.match(messageOf(rare("{{ [1] }}"), "python-value"), /prints a list/);
  const calls = "{% for m in messages %}{% for c in m.tool_calls %}{{ c.function.arguments }}{% endfor %}{% endfor %}";
  assert.match(messageOf(calls, "python-value"), /arguments prints a dict/);
  assert.equal(places(inTools("{{ t | tojson }}{{ t | string | length }}")), []);
  const blocks = "{% block a %}{% filter trim %}{{ tools }}{% endfilter %}{% endblock %}{% print 1, 2 %}";
  assert.equal(places(blocks, "python-value"), ["1:34 warning python-value"]);
});

test("methods are warned of by how widely they fail", () => {
  assert.match(messageOf(rare("{{ a.strip() }}"), "python-method"), /plain MiniJinja. Portable: text \| trim/);
  assert.match(messageOf(rare("{{ a.zfill(2) }}"), "python-method"), /@huggingface\/jinja and MiniJinja/);
  assert.equal(places(rare("{{ a.split('b') }}{{ a.get('b') }}")), ["2:5 note python-method"]);
  assert.equal(places(rare("{% set a = [True, 'None', none, (None)] %}")), [
    "2:13 note python-literal",
    "2:34 note python-literal",
  ]);
});

test("the variables are those that a request can set", () => {
  const source =
    "{% if a %}{% set own = 1 %}{% set tools = b %}{% else %}{% set own = 2 %}{% endif %}" +
    "{% for x in range(own) %}{{ x }}{{ tools | length if tools }}{% endfor %}";
  assert.equal(reportOn(source).variables, ["a", "b", "tools"]);
});

test("probes tell what is supported", () => {
  const none = { system: false, tools: false, toolCalls: false, documents: false, images: false, reasoning: false };
  assert.equal(reportOn(CHATML).supports, { ...none, system: true });
  assert.equal(reportOn("{{ messages[-1].content }}").supports, none);
  const everything = `{{ tools | tojson }}{{ documents | tojson }}{% for m in messages %}<|{{ m.role }}|>
{%- if m.reasoning_content %}<think>{{ m.reasoning_content }}</think>{% endif %}
{%- if m.content is string %}{{ m.content }}{% else %}{% for p in m.content or [] %}{{ p.text or '<image>' }}{% endfor %}{% endif %}
{%- for c in m.tool_calls %}<call>{{ c.function | tojson }}</call>{% endfor %}<|end|>{% endfor %}`;
  assert.equal(Object.values(reportOn(everything).supports), Array(6).fill(true));
});

test("ignoring add_generation_prompt is a warning unless the format needs none", () => {
  const turns = "{% for m in messages %}<|{{ m.role }}|>{{ m.content }}<|end|>{% endfor %}";
  assert.match(messageOf(turns, "generation-prompt"), /never opens/);
  assert.match(messageOf(`${turns}<|assistant|>`, "generation-prompt"), /even after the assistant's last/);
  const inst =
    "{% for m in messages %}{{ '[INST]' + m.content + '[/INST]' if m.role == 'user' else m.content + '</s>' }}{% endfor %}";
  assert.equal(places(inst), ["1:1 note generation-prompt"]);
});

test("a template that loses the user's text is warned of", () => {
  assert.equal(places(CHATML.replace("m.content", "m.body | trim")), ["1:1 warning drops-content"]);
});

test("a doubled BOS token is found", () => {
  assert.equal(places(`{{ bos_token }}${CHATML}`), []);
  const specialTokens = { bos_token: "<bos>" };
  assert.equal(places(`<bos>{{ bos_token }}${CHATML}`, "", { specialTokens }), ["1:9 warning double-bos"]);
});

test("rewriting earlier turns is a warning, and only a note where reasoning is dropped", () => {
  assert.equal(places(`{{ messages | length }}${CHATML}`), ["1:1 warning rewrites-history"]);
  assert.equal(places(`${CHATML}{{ eos_token if not add_generation_prompt }}`), []);
  const thought = "('<think>' + m.reasoning_content + '</think>' if loop.last and m.reasoning_content else '')";
  assert.equal(places(CHATML.replace("m.content", `${thought} + m.content`)), ["1:61 note rewrites-history"]);
});

test.run();
