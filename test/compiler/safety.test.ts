import fc from "fast-check";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { compile } from "../../chat/index.ts";
import * as helpers from "../../runtime/helpers.ts";
import { aheadOfTime, errorOf, inMemory } from "../support/backends.ts";

const HOST_NAMES = ["constructor", "__proto__", "prototype", "toString", "valueOf", "hasOwnProperty", "length", "size"];
const INNER_NAMES = ["tupleFields", "originalKeys", "source", "text", "inner", "receiver", "body", "seen", "__class__"];
const OBJECTS = [
  "d",
  "l",
  "s",
  "n",
  "f",
  "o",
  "m",
  "(1,)",
  "{}",
  "namespace()",
  "s|safe",
  "l|select",
  "s.strip",
  "mac",
];

test("no lookup reaches a prototype or the runtime's own fields", () => {
  const variables = { d: {}, l: [1], s: "a", n: 1, f: () => 1, o: new (class Box {})(), m: new Map() };
  const lookups = (object, name) => [
    `(${object}).${name}`,
    `(${object})['${name}']`,
    `(${object})['' ~ '${name}']`,
    `(${object})|attr('${name}')`,
    `[${object}]|map(attribute='${name}')|first`,
    `[${object}]|selectattr('${name}')|first`,
    `'{0.${name}}{0[${name}]}'.format(${object})`,
  ];
  for (const name of [...HOST_NAMES, ...INNER_NAMES]) {
    const prints = OBJECTS.flatMap((object) => lookups(object, name)).map((lookup) => `{{ ${lookup} }}`);
    for (const template of inMemory(`{% macro mac() %}{% endmacro %}{{ ${name} }}${prints.join("")}`)) {
      assert.is(template.render(variables), "", name);
    }
  }
});

test("the host's globals and the generated code's own names are undefined", () => {
  const names = ["globalThis", "process", "Function", "this", "arguments", "helpers", "at", "out1", "given1", "str"];
  assert.is(compile(names.map((name) => `{{ ${name} }}`).join("")).render({}), "");
});

test("a key named like a prototype's is an ordinary key", () => {
  const data = JSON.parse('{"__proto__": "a", "constructor": "b"}');
  assert.is(compile("{{ d['__proto__'] }}{{ d.constructor }}{{ constructor }}").render({ d: data, ...data }), "abb");
  assert.is(compile("{{ {'__proto__': {'x': 1} }|tojson }}").render({}), '{"__proto__": {"x": 1}}');
  const polluting = compile("{% set ns = namespace() %}{% set ns.__proto__ = {'x': 1} %}{{ ns }}");
  assert.throws(() => polluting.render({}), /can't start with an underscore/);
  assert.is({}.x, undefined);
});

test("what a program added to Object.prototype stays unseen", () => {
  const template = compile(
    "{{ leak }}{{ d.leak }}{{ d|tojson }}{{ d.get('leak') }}{% for k, v in d.items() %}{{ k }}{% endfor %}",
  );
  Object.prototype.leak = "secret";
  try {
    assert.is(template.render({ d: {} }), "{}None");
  } finally {
    delete Object.prototype.leak;
  }
});

test("a function in the data can't be called", () => {
  const f = () => assert.unreachable("called");
  for (const source of ["{{ f() }}", "{{ d.f() }}", "{{ d.get() }}", "{{ range() }}", "{% call f() %}{% endcall %}"]) {
    assert.is(errorOf(() => compile(source).render({ f, d: { f, get: f }, range: f })).kind, "runtime");
  }
});

test("the input is never changed", () => {
  const variables = Object.freeze({ l: Object.freeze([3, 1, 2]), d: Object.freeze({ a: 1 }) });
  const changes = ["l.append(1)", "l.pop()", "l.sort()", "l.reverse()", "d.update(a=2)", "d.pop('a')", "d.clear()"];
  for (const change of changes)
    assert.match(errorOf(() => compile(`{{ ${change} }}`).render(variables)).message, /can't be changed/);
  for (const source of ["{% set d.a = 2 %}", "{% set d.a %}2{% endset %}"])
    errorOf(() => compile(source).render(variables));
  const source = "{% set ns = namespace(d) %}{% set ns.a = 2 %}{{ l|sort }}{{ l|reverse|list }}{{ l[::-1] }}{{ d }}";
  assert.is(compile(source).render(variables), "[1, 2, 3][2, 1, 3][2, 1, 3]{'a': 1}");
});

test("any text stays text in generated code", async () => {
  const pieces = [
    "`",
    "$",
    "{",
    "}",
    '"',
    "'",
    "\\",
    "*/",
    "//",
    "\n",
    "\u2028",
    "</script>",
    "\ud800",
    "\0",
    ");throw 1;(",
  ];
  const texts = fc.sample(fc.string({ unit: fc.constantFrom(...pieces), maxLength: 8 }), { seed: 1, numRuns: 200 });
  const source = texts.map((text) => `{% raw %}.${text}.{% endraw %}{{ d[${JSON.stringify(text)}] }}`).join("");
  const expected = texts.map((text) => `.${text}.${text}`).join("");
  const variables = { d: Object.fromEntries(texts.map((text) => [text, text])) };
  const hostile = texts.join("");
  const options = { sources: [{ name: hostile, file: hostile, source }], specialTokens: { [hostile]: hostile } };
  for (const template of [...inMemory(source), await aheadOfTime(source, options)]) {
    assert.is(template.render(variables), expected);
  }
});

test("no helper mistakes the position argument for an optional parameter", () => {
  const takesOptional = (helper) => /^[^(]*\([^)]*=[^>]/.test(String(helper));
  const found = Object.entries(helpers).filter(([, helper]) => typeof helper === "function" && takesOptional(helper));
  // None of these is given a position.
  assert.equal(
    found.map(([name]) => name),
    ["order", "tuple"],
  );
});

test.run();
