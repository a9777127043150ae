// Small templates of our own, one for each way of writing a call.
import { compile } from "../../chat/index.ts";

export const chat = (calls, { opened = false } = {}) =>
  compile(
    `{%- for tool in tools or [] %}<|tool|>{{ tool | tojson }}<|end|>{% endfor %}
{%- for m in messages %}<|{{ m.role }}|>
{%- if m.reasoning_content %}{{ '<think>\\n' + m.reasoning_content + '\\n</think>\\n\\n' }}{% endif %}
{{- m.content }}{% if m.tool_calls %}{% set calls = m.tool_calls | map(attribute='function') | list %}${calls}{% endif %}<|end|>
{%- endfor %}
{%- if add_generation_prompt %}<|assistant|>${opened ? "{{ '<think>\\n' if enable_thinking is not false }}" : ""}{% endif %}`,
    { specialTokens: { eos_token: "</s>" } },
  );

const JSON_BODY = `{% for c in calls %}{{ '\\n<call>\\n' }}{"name": "{{ c.name }}", "arguments": {{ c.arguments | tojson }}}{{ '\\n</call>' }}{% endfor %}`;
export const value = (name) => `{{ ${name} if ${name} is string else ${name} | tojson }}`;

export const STYLES = {
  body: chat(JSON_BODY),
  opened: chat(JSON_BODY, { opened: true }),
  list: chat(`[CALLS]{{ m.tool_calls | tojson }}`),
  bare: chat(`{% for c in calls %}{"name": "{{ c.name }}", "parameters": {{ c.arguments | tojson }}}{% endfor %}`),
  named: chat(
    `<|calls|>{% for c in calls %}<|call|>fn.{{ c.name }}:{{ loop.index0 }}<|args|>{{ c.arguments | tojson }}<|done|>{% endfor %}<|over|>`,
  ),
  tagged: chat(
    `{% for c in calls %}<function={{ c.name }}>{% for k, v in c.arguments | items %}{{ '\\n<parameter=' + k + '>\\n' }}${value("v")}{{ '\\n</parameter>' }}{% endfor %}{{ '\\n</function>' }}{% endfor %}`,
  ),
  nested: chat(
    `{% macro xml(v) %}{% if v is mapping %}{% for k, x in v | items %}<|ns|><{{ k }}>{{ xml(x) }}<|ns|></{{ k }}>{% endfor %}
{%- elif v is string %}{{ v }}{% elif v is iterable %}{% for x in v %}<|ns|><li>{{ xml(x) }}<|ns|></li>{% endfor %}{% else %}{{ v | tojson }}{% endif %}{% endmacro %}
{%- for c in calls %}<|ns|><run name="{{ c.name }}">{{ xml(c.arguments) }}<|ns|></run>{% endfor %}`,
  ),
  quoted: chat(
    `{% macro show(v) %}{% if v is mapping %}{{ '{' }}{% for k, x in v | items %}{{ k }}:{{ show(x) }}{{ ',' if not loop.last }}{% endfor %}}
{%- elif v is string %}<|q|>{{ v }}<|q|>{% elif v is iterable %}[{% for x in v %}{{ show(x) }}{{ ',' if not loop.last }}{% endfor %}]{% else %}{{ v | tojson }}{% endif %}{% endmacro %}
{%- for c in calls %}<|call>use:{{ c.name }}{{ show(c.arguments) }}<call|>{% endfor %}`,
  ),
  python: chat(
    `<|py|>[{% for c in calls %}{{ c.name }}({% for k, v in c.arguments | items %}{{ k }}={{ ([v] | string)[1:-1] }}{{ ', ' if not loop.last }}{% endfor %}){{ ', ' if not loop.last }}{% endfor %}]<|yp|>`,
  ),
};

const TYPES = { text: "string", count: "integer", ratio: "number", flag: "boolean", items: "array", table: "object" };
const properties = Object.fromEntries(Object.entries(TYPES).map(([key, type]) => [key, { type }]));
properties.maybe = { anyOf: [{ $ref: "#/$defs/code" }, { type: "null" }] };
properties.items.items = { type: ["string", "null"] };
properties.table.properties = { inner: { type: "string" } };
const parameters = { type: "object", properties, $defs: { code: { type: "string" } } };

export const tools = ["look", "files.read-all"].map((name) => ({ type: "function", function: { name, parameters } }));
export const request = { messages: [{ role: "user", content: "Go" }], tools, add_generation_prompt: true };

/** Each part of a turn is a message with a header. */
export const channels = compile(`{% for tool in tools or [] %}{{ tool }}{% endfor %}{% for m in messages %}
{%- if m.thinking %}<|go|>{{ m.role }}<|kind|>musing<|text|>{{ m.thinking }}<|end|>{% endif %}<|go|>{{ m.role }}
{%- for c in m.tool_calls %} to=fn.{{ c.function.name }}<|kind|>json<|text|>{{ c.function.arguments | tojson }}<|call|>
{%- else %}<|kind|>final<|text|>{{ m.content }}<|end|>{% endfor %}{% endfor %}{{ '<|go|>assistant' if add_generation_prompt }}`);
