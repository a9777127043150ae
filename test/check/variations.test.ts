import { test } from "uvu";
import * as assert from "uvu/assert";
import { check } from "../../authoring/check/index.ts";
import { compile } from "../../chat/index.ts";

const SOUND = String.raw`{%- macro text(content) %}
  {%- if content is string %}{{ content }}{% elif content %}{{ content | map(attribute='text') | join }}{% endif %}
{%- endmacro %}
{%- if tools %}
  {{- '<|turn|>tools\n' + tools | tojson + '<|end|>' }}
{%- endif %}
{%- for m in messages %}
  {%- if m.role in ['system', 'developer'] %}
    {{- '<|turn|>system\n' + text(m.content) + '<|end|>' }}
  {%- elif m.role == 'user' %}
    {{- '<|turn|>user\n' + text(m.content) + '<|end|>' }}
  {%- elif m.role == 'tool' %}
    {{- '<|turn|>tool\n' + text(m.content) + '<|end|>' }}
  {%- elif m.role == 'assistant' %}
    {{- '<|turn|>assistant\n' }}
    {%- if m.reasoning_content %}{{ '<think>' + m.reasoning_content + '</think>' }}{% endif %}
    {%- if m.content %}{{ text(m.content) }}{% endif %}
    {%- if m.tool_calls %}
      {{- '<calls>' }}
      {%- for c in m.tool_calls %}
        {{- '<call=' + c.function.name + '>' }}
        {%- if c.function.arguments is mapping %}
          {%- for key, value in c.function.arguments | items %}
            {{- '<arg=' + key + '>' + (value if value is string else value | tojson) + '</arg>' }}
          {%- endfor %}
        {%- else %}{{ c.function.arguments }}{% endif %}
        {{- '</call>' }}
      {%- endfor %}
      {{- '</calls>' }}
    {%- endif %}
    {{- '<|end|>' }}
  {%- endif %}
{%- endfor %}
{%- if add_generation_prompt %}{{ '<|turn|>assistant\n' }}{% endif %}`;

const RULES = ["drops-content", "crashes", "empty-field", "unclosed-turn"];
const faultsIn = (source) => check(source).findings.filter(({ rule }) => RULES.includes(rule));

function promptOf(source, request) {
  try {
    return compile(source).apply(request);
  } catch {
    return undefined;
  }
}

test("a sound template has none of these faults", () => {
  assert.equal(faultsIn(SOUND), []);
});

const SYSTEM = "m.role in ['system', 'developer']";
const VALUE = "(value if value is string else value | tojson)";
const RESULT = String.raw`tool\n' + text(m.content) + '<|end|>'`;

for (const [from, to, expected] of [
  [SYSTEM, `${SYSTEM} and loop.first`, /^warning drops-content 8: A system message later/],
  [SYSTEM, `${SYSTEM} and messages[-1].role != 'tool'`, /^warning drops-content 8: .* ends with a tool's result/],
  [SYSTEM, `${SYSTEM} and messages[-1].role != 'assistant'`, /^warning drops-content 8: .* ends with an answer/],
  [SYSTEM, `${SYSTEM} and m.role == 'system'`, /^warning drops-content 8: A developer's message/],
  ["{% elif content %}{{ content | map(attribute='text') | join }}", "", /^warning drops-content 2: A user's .* parts/],
  ["system\\n' + text(m.content)", "system\\n' + m.content | trim", /^warning drops-content 9: .* Python list/],
  ["tool\\n' + text(m.content)", "tool\\n' + m.content", /^warning crashes 13: A tool's result given as a list/],
  ["if m.content %}", "if m.content and not m.tool_calls %}", /^warning drops-content 17: The text beside a call/],
  [
    "if m.content %}",
    "if (m.content if loop.last else m.content[:]) %}",
    /^warning crashes 17: A call with content: null/,
  ],
  ["if m.tool_calls %}", "if m.tool_calls and not m.content %}", /^warning drops-content 18: A call beside text/],
  ["arguments | items %}", "arguments | items if value %}", /^warning drops-content 2[34]: An argument that is false/],
  [
    "in m.tool_calls %}",
    "in m.tool_calls if c.function.arguments %}",
    /^warning drops-content 2[01]: A call with no arg/,
  ],
  [
    "if m.reasoning_content %}",
    "if m.reasoning_content and not m.tool_calls %}",
    /^warning drops-content 16: The reasoning/,
  ],
  ["if tools %}", "if tools and messages[-1].role != 'tool' %}", /^warning drops-content 4: The list of tools/],
  ["if tools %}", "if tools is not none %}", /^warning empty-field 4: A request with tools: \[\]/],
  ["if m.tool_calls %}", "if 'tool_calls' in m %}", /^warning empty-field 18: .* tool_calls: \[\] is printed as if/],
  [VALUE, "(value | tojson if value is boolean else value | string)", /^warning empty-field 24: .* "None"/],
  ["tojson + '<|end|>'", "tojson + '\\n'", /^warning unclosed-turn 5: The turn that lists the tools/],
  [RESULT, RESULT.replace("<|end|>", "</result>"), /^warning unclosed-turn 13: A turn with a call or its result/],
]) {
  test(`${to || `no ${from}`} is found at its line, with a request that the sound template renders otherwise`, () => {
    assert.ok(SOUND.includes(from));
    const source = SOUND.replace(from, to);
    const faults = faultsIn(source);
    const told = faults.map(({ severity, rule, line, message }) => `${severity} ${rule} ${line}: ${message}`);
    assert.is(told.length, 1, told.join("\n"));
    assert.match(told[0], expected);
    const sound = promptOf(SOUND, faults[0].request);
    assert.type(sound, "string");
    assert.is.not(promptOf(source, faults[0].request), sound);
  });
}

for (const [why, from, to] of [
  [
    "refusing a late system message",
    `{%- if ${SYSTEM} %}`,
    `{%- if ${SYSTEM} %}{% if not loop.first %}{{ raise_exception('First, please') }}{% endif %}`,
  ],
  ["ignoring a role that is never named", SYSTEM, "m.role == 'system'"],
  [
    "taking text alone",
    "{% elif content %}{{ content | map(attribute='text') | join }}",
    "{% else %}{{ content + '' }}",
  ],
  ["None among Python's literals", VALUE, "value | string"],
  ["a closer of its own for a result", RESULT, RESULT.replace("<|end|>", "<|done|>")],
]) {
  test(`${why} is no fault`, () => {
    assert.ok(SOUND.includes(from));
    assert.equal(faultsIn(SOUND.replace(from, to)), []);
  });
}

test.run();
