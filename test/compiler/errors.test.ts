import { readFileSync, writeFileSync } from "node:fs";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { compile } from "../../chat/index.ts";
import { aheadOfTime, errorOf, inMemory } from "../support/backends.ts";

const SNAPSHOT = new URL("errors.snapshot.txt", import.meta.url);
const variables = { messages: [{ role: "user", content: null }], n: 3, text: "hi" };

const SYNTAX = [
  "{% for m in messages %}\n  {{ m }}",
  "{% if n %}\n{% endfor %}",
  "{% endif %}",
  "{% iff n %}",
  "{% elseif n %}",
  "{{ n + }}",
  "{{ n",
  "{{ }}",
  "{{ 'open }}",
  "{{ n ? 1 : 2 }}",
  "{{ (n }}",
  "{{ n. }}",
  "{# open",
  "{% raw %}open",
  "{{ '\\x1' }}",
  "{{ text|trimm }}",
  "{{ text|to_json }}",
  "{{ text is strnig }}",
  "{{ f(a=1, 2) }}",
  "{% set 1 = 2 %}",
  "{% for loop in messages %}{% endfor %}",
  "{% break %}",
  "{% macro m(a=1, b) %}{% endmacro %}",
  "{% include 'other' %}",
  "{% import 'other' as o %}",
  "{% from 'other' import o %}",
  "{% extends 'other' %}",
  "{% autoescape true %}{% endautoescape %}",
  ...["random", "urlize", "striptags", "xmlattr", "pprint"].map((name) => `{{ text|${name} }}`),
  "\t😀 {{ ] }}",
  "one\r\ntwo\rthree {{ ] }}",
];

const RUNTIME = [
  "{% for message in messages %}\n  {{ 'User: ' + message.content }}\n{% endfor %}",
  "{% for message in messages %}{{ message.content + '\\n' }}{% endfor %}",
  "{{ messages[0].content + text|trim }}",
  "{{ messages[0].content.strip() }}",
  "{{ messages[1].role }}",
  "{{ missing.field }}",
  "{{ 'a' in messages[0].content }}",
  "{% for part in messages[0].content %}{% endfor %}",
  "{{ n|length }}",
  "{{ text + n }}",
  "{{ text < n }}",
  "{{ n // 0 }}",
  "{{ text() }}",
  "{{ messages.append(1) }}",
  "{% set text.x = 1 %}",
  "{% set a, b = messages %}",
  "{{ text|trim(1, 2) }}",
  "{{ missing|tojson }}",
  "{% if n %}{{ text|uper }}{% endif %}",
  "{{ lipsum() }}",
  "{% macro m(x) %}\n{{ x.y.z }}\n{% endmacro %}\n{{ m(n) }}",
  "{% macro m(x) %}{% endmacro %}{{ m(1, 2) }}",
  "{{ text }}\n{{ raise_exception('Roles must alternate') }}",
  "{{ 'ab' * 10**10 }}",
];

const describe = (source, error) => `${JSON.stringify(source)}\n[${error.kind}] ${error.report}\n`;

test("messages match the snapshot", () => {
  const render = (source) => () => compile(source, { name: "chat.jinja" }).render(variables);
  const actual = [...SYNTAX, ...RUNTIME].map((source) => describe(source, errorOf(render(source)))).join("\n");
  if (process.env.UPDATE_SNAPSHOTS) writeFileSync(SNAPSHOT, actual);
  assert.fixture(actual, readFileSync(SNAPSHOT, "utf8"));
});

test("a syntax error comes from compile, before any render", () => {
  for (const source of SYNTAX) assert.is(errorOf(() => compile(source)).kind, "syntax", source);
});

test("closures and minified modules report what generated code does", async () => {
  for (const source of RUNTIME) {
    const templates = [...inMemory(source), await aheadOfTime(source, {}, { minify: true })];
    const [first, ...rest] = templates.map((template) => errorOf(() => template.render(variables)).report);
    assert.equal(rest, [first, first]);
  }
});

test("a raised error keeps the template's message, and has its position beside it", () => {
  const error = errorOf(() => compile("\n  {{ raise_exception('No ' ~ n) }}").render({ n: 1 }));
  assert.equal([error.kind, error.message, error.line, error.column], ["raised", "No 1", 2, 6]);
});

test("a request that Python refuses is a request error", () => {
  const template = compile("{{ messages[-1].content }}");
  const messages = [{ role: "assistant", content: "a" }];
  const requests = [
    undefined,
    [],
    {},
    { messages: [] },
    { messages: "hi" },
    { messages, tools: ["name"] },
    { messages, continue_final_message: true, add_generation_prompt: true },
    { messages, continue_final_message: "reasoning" },
  ];
  for (const request of requests) assert.is(errorOf(() => template.apply(request)).kind, "request");
});

test.run();
