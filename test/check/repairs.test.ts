// Faults for which published templates were repaired. Each case puts one into a sound template, its repaired twin.
import { test } from "uvu";
import * as assert from "uvu/assert";
import { check } from "../../authoring/check/index.ts";
import { compile } from "../../chat/index.ts";
import { readTemplate } from "../../conformance/corpus.ts";
import { corpus, corpusTest } from "../support/needs.ts";

const SOUND = String.raw`{%- macro schema(spec) %}
  {{- spec.type | default('any') | tojson ~ ' ' ~ spec.description | default('') }}
  {%- if spec.enum %}{{ spec.enum | tojson }}{% endif %}
  {%- for option in spec.anyOf or spec.oneOf or [] %}{{ schema(option) }}{% endfor %}
  {%- if spec['$defs'] %}{{ spec['$defs'] | tojson }}{% endif %}
  {%- if 'items' in spec %}{{ schema(spec['items']) }}{% endif %}
  {%- for name, inner in spec.properties | default({}) | items %}
    {%- if name %}
      {{- ' ' ~ name ~ ('!' if name in spec.required | default([])) ~ ': ' ~ schema(inner) }}
    {%- endif %}
  {%- endfor %}
{%- endmacro %}
{%- for tool in tools or [] %}
  {{- '<|turn|>tools\n' + tool.function.name + tool.function.description | default('') }}
  {{- schema(tool.function.parameters | default({})) + '<|end|>' }}
{%- endfor %}
{%- for m in messages %}
  {%- if m.role == 'assistant' %}
    {%- if m.role %}
      {{- '<|turn|>assistant\n' }}
    {%- endif %}
    {%- set text = m.content or '' %}
    {%- if m.reasoning_content %}
      {{- '<think>' ~ m.reasoning_content ~ '</think>' }}
    {%- elif text[:7] == '<think>' %}
      {%- set text = text.split('</think>', 1)[-1] %}
    {%- endif %}
    {{- text }}
    {%- for c in m.tool_calls or [] %}
      {%- set values = c.function.arguments %}
      {{- '<call>{"name": "' + c.function.name + '", "arguments": ' }}
      {{- (values if c.function.arguments is string else values | tojson) + '}</call>' }}
    {%- endfor %}
    {{- '<|end|>' }}
  {%- elif m.role == 'tool' %}
    {%- if loop.first or loop.previtem.role != 'tool' %}
      {{- '<|turn|>results\n' }}
    {%- endif %}
    {{- '<result>' + m.content + '</result>' }}
    {{- '<|end|>' if loop.last or loop.nextitem.role != 'tool' }}
  {%- else %}
    {%- if m.role != '' %}
      {{- '<|turn|>' + m.role + '\n' }}
    {%- endif %}
    {{- m.content + '<|end|>' }}
  {%- endif %}
{%- endfor %}
{%- if add_generation_prompt %}{{ '<|turn|>assistant\n' }}{% endif %}`;

const findingsIn = (source) => check(source, { ignore: ["python-method", "python-value"] }).findings;
const changed = (from, to) => {
  assert.ok(SOUND.includes(from), from);
  return SOUND.replace(from, () => to);
};
const outcomeOf = (source, request) => {
  try {
    return compile(source).apply(request);
  } catch {
    return "fails";
  }
};

test("the sound template is clean", () => {
  assert.equal(findingsIn(SOUND), []);
});

const ARGUMENTS = "(values if c.function.arguments is string else values | tojson)";
const HEADER = "{%- if m.role %}";
const RESULTS = "loop.first or loop.previtem.role != 'tool'";
const REASONING = "{%- if m.reasoning_content %}";

// What is changed, the one finding that it gets, and what the prompt for that finding's request then shows.
for (const [from, to, place, message, proof] of [
  ["{{ spec.enum | tojson }}", "", "warning drops-schema 3", /prompt: enum$/, /^(?!.*Oban).*harbour/s],
  [
    "if spec.enum",
    "if spec.type == 'string' and spec.enum",
    "warning drops-schema 3",
    /enum of numbers$/,
    /look<\|end/,
  ],
  ["{{ schema(spec['items']) }}", "", "warning drops-schema 9", /prompt: items$/, /"array" Where to look<\|end/],
  ["spec.anyOf or spec.oneOf", "spec.oneOf", "warning drops-schema 9", /prompt: anyOf$/, /"any" Where to look<\|end/],
  ["{{ spec['$defs'] | tojson }}", "", "warning drops-schema 9", /\$ref points to$/, /^(?!.*string).*harbour/s],
  ["('!' if name in spec.required | default([])) ~ ", "", "warning drops-schema 9", /prompt: required$/, /harbour:/],
  ["if name %}", "if name != 'type' %}", "warning drops-schema 8", /parameter named "type"$/, /"object" <\|end/],
  [
    "spec.type | default('any') | tojson ~",
    "spec.type | default('any') +",
    "warning drops-schema 2",
    /list of types makes/,
    /^fails$/,
  ],
  ["spec.type | default('any')", "spec.type", "warning drops-schema 2", /no parameters makes .* no type/, /^fails$/],
  [
    "description | default('') }}\n  {{- schema",
    "description }}\n  {{- schema",
    "warning drops-schema 14",
    /no description makes/,
    /^fails$/,
  ],
  ["schema(option)", "schema(spec)", "warning drops-schema 1", /anyOf makes .* without end/, /^fails$/],
  [
    "schema(tool.function.parameters | default({})) + ",
    "",
    "warning drops-schema 14",
    /prompt: parameters$/,
    /tide<\|end/,
  ],

  [
    HEADER,
    "{%- if loop.first or loop.previtem.role != 'assistant' %}",
    "warning missing-header 19",
    /second assistant's/,
    /Hello<\|end\|>One/,
  ],
  [
    HEADER,
    "{%- if loop.first or loop.previtem.role != 'tool' %}",
    "warning missing-header 19",
    /answer after a tool's/,
    /<\|end\|>Hello/,
  ],
  [HEADER, "{%- if not m.tool_calls %}", "warning missing-header 31", /turn that calls/, /Hi<\|end\|><call>/],
  [
    RESULTS,
    "loop.previtem and loop.previtem.role != 'tool'",
    "warning missing-header 36",
    /result that starts the chat/,
    /^<result>/,
  ],
  [
    RESULTS,
    "loop.index0 < 3 and (loop.first or loop.previtem.role != 'tool')",
    "warning missing-header 36",
    /later call/,
    /<\|end\|><result>Result 1/,
  ],
  [RESULTS, "false", "warning missing-header 39", /^A tool's result has no header/, /<\|end\|><result>/],
  [
    "m.role != ''",
    "loop.first or loop.previtem.role != 'tool'",
    "warning missing-header 42",
    /user's turn after a tool's/,
    /<\|end\|>Thanks/,
  ],
  [
    "if add_generation_prompt",
    "if add_generation_prompt and messages[-1].role != 'tool'",
    "warning missing-header 48",
    /generation prompt lacks/,
    /<\/result><\|end\|>$/,
  ],

  [
    "'</think>', 1)",
    "'</think>')",
    "warning cuts-answer 26",
    /"<\/think>" loses the text before/,
    /assistant\n to close it/,
  ],
  [
    "{{- text }}",
    "{{- text.split('<call>')[0] }}",
    "warning cuts-answer 28",
    /"<call>" loses the text after/,
    /Write <\|end/,
  ],

  [
    ARGUMENTS,
    "(values if c.function.arguments is string else values | tojson | tojson)",
    "warning double-encoding 32",
    /as JSON twice/,
    /"\{\\"city/,
  ],
  [
    ARGUMENTS,
    "(values | tojson if c.function.arguments is string else values | tojson)",
    "warning double-encoding 32",
    /encoded again/,
    /"\{\\"city/,
  ],
  [ARGUMENTS, "values | tojson", "note double-encoding 32", /encoded again/, /"\{\\"city/],
  [ARGUMENTS, "values", "warning crashes 32", /^A dict of arguments/, /^fails$/],
  [ARGUMENTS, "dict(values | items) | tojson", "note crashes 32", /^A string of arguments/, /^fails$/],

  [
    REASONING,
    "{%- if m.reasoning_content or text[:7] != '<think>' %}",
    "warning empty-reasoning 24",
    /earlier answer/,
    /<think><\/think>Hello/,
  ],
  [
    REASONING,
    "{%- if m.reasoning_content or m.tool_calls %}",
    "warning empty-reasoning 24",
    /earlier call/,
    /<think><\/think><call>/,
  ],
  [
    REASONING,
    "{%- if m.reasoning_content or keep_thinking %}",
    "warning empty-reasoning 24",
    /earlier answer/,
    /<think><\/think>Hello/,
  ],

  [
    REASONING,
    "{%- if m.reasoning_content or (loop.last and m.tool_calls) %}",
    "warning rewrites-history 24",
    /after a tool's result/,
    /assistant\n<call>/,
  ],
] as [string, string, string, RegExp, RegExp][]) {
  test(`${place}: ${to || `without ${from}`}`, () => {
    const source = changed(from, to);
    const findings = findingsIn(source);
    assert.equal(
      findings.map(({ severity, rule, line }) => `${severity} ${rule} ${line}`),
      [place],
    );
    const [{ request }] = findings;
    assert.match(findings[0].message, message);
    assert.match(outcomeOf(source, request), proof);
    // A rewrite shows in the prompt as it was before the last message.
    const shown = place.includes("rewrites") ? { ...request, messages: request.messages.slice(0, -1) } : request;
    assert.is.not(outcomeOf(SOUND, shown), outcomeOf(source, shown));
  });
}

for (const [what, from, to] of [
  ["arguments that are always a quoted string", ARGUMENTS, `${ARGUMENTS} | tojson`],
  [
    "a schema that is refused in the template's words",
    "  {%- if spec.enum %}",
    "{%- if spec.enum %}{{ raise_exception('No enum') }}",
  ],
  ["reasoning whose opener was in the prompt", "text[:7] == '<think>'", "'</think>' in text"],
]) {
  test(`no fault: ${what}`, () => {
    assert.equal(
      findingsIn(changed(from, to)).filter(({ rule }) => rule !== "unreadable-call"),
      [],
    );
  });
}

test("a format without headers for the assistant, or whose turn goes on after a result, lacks none", () => {
  const brackets =
    "{% for m in messages %}{{ '[INST]' + m.content + '[/INST]' if m.role == 'user' else m.content + eos_token }}{% endfor %}";
  const continued = changed(HEADER, "{%- if loop.first or loop.previtem.role != 'tool' %}")
    .replace("{{- '<|end|>' if loop.last or loop.nextitem.role != 'tool' }}", "")
    .replace("if add_generation_prompt", "if add_generation_prompt and messages[-1].role != 'tool'");
  for (const source of [brackets, continued])
    assert.equal(
      findingsIn(source).filter(({ rule }) => rule === "missing-header"),
      [],
    );
});

test("an empty block in place of all earlier reasoning is the format, and so a note", () => {
  const source = changed(REASONING, "{%- if not loop.last %}{{ '<think></think>' }}{% elif m.reasoning_content %}");
  const found = findingsIn(source).filter(({ rule }) => rule === "empty-reasoning");
  assert.equal(
    found.map(({ severity, line }) => `${severity} ${line}`),
    ["note 23"],
  );
});

corpusTest("a finding on a published template is gone from its repaired copy", () => {
  const has = (name, pattern) => findingsIn(readTemplate(corpus, name)).some(({ message }) => pattern.test(message));
  for (const [original, repaired, pattern] of [
    ["gemma-4-31b-it", "gemma4-31b", /second assistant's turn/],
    ["qwen3-0.6b", "qwen3-trl-training", /after a tool's result/],
    ["qwen3.5-think", "froggeric-qwen-fixed-v21.3-community", /loses the text/],
    ["qwen3.5-think", "lekoowo-qwen35-fork-community", /gets an empty/],
    ["gpt-oss-ort", "gpt-oss", /nested properties makes/],
    ["qwen2.5-0.5b-instruct", "qwen3-0.6b", /encoded again/],
  ] as [string, string, RegExp][])
    assert.equal([has(original, pattern), has(repaired, pattern)], [true, false], original);
});

test.run();
