import { test } from "uvu";
import * as assert from "uvu/assert";
import { compile } from "../../chat/index.ts";
import { RUNAWAYS } from "../../conformance/runaways.ts";
import { aheadOfTime, errorOf, inMemory } from "../support/backends.ts";

for (const [name, source] of Object.entries(RUNAWAYS)) {
  test(`${name} ends in a limit error`, () => {
    // A tenth of the default keeps this quick; the benchmark times the same templates at the default.
    const options = { limits: { work: 3e6 } };
    for (const backend of [0, 1]) assert.is(errorOf(() => inMemory(source, options)[backend].render({})).kind, "limit");
  });
}

test("the default limits stop a runaway in a compiled module", async () => {
  const module = await aheadOfTime(RUNAWAYS["nested empty loops"]);
  assert.match(errorOf(() => module.render({})).message, /limits\.work/);
});

test("each limit can be lowered, and the error names it", () => {
  const sources = {
    sourceLength: "a".repeat(20),
    nesting: "{{ [[[[[[[[[[[[1]]]]]]]]]]]] }}",
    callDepth: "{% macro m(n) %}{{ m(n - 1) if n }}{% endmacro %}{{ m(20) }}",
    work: "{% for i in range(20) %}{% endfor %}",
    stringLength: "a".repeat(20),
    listLength: "{{ range(20)|list|length }}",
    integerBits: "{{ 2 ** 70 }}",
  };
  for (const [limit, source] of Object.entries(sources)) {
    assert.type(compile(source).render({}), "string");
    assert.match(errorOf(() => compile(source, { limits: { [limit]: 10 } }).render({})).message, `limits.${limit}`);
  }
});

test("a limit can be raised", () => {
  const source = "{% macro m(n) %}{{ m(n - 1) if n else 'end' }}{% endmacro %}{{ m(400) }}";
  assert.is(errorOf(() => compile(source).render({})).kind, "limit");
  assert.is(compile(source, { limits: { callDepth: 500 } }).render({}), "end");
});

test("a misspelt or senseless limit is refused", () => {
  for (const limits of [{ steps: 1 }, { work: -1 }, { work: "9" }]) {
    assert.is(errorOf(() => compile("", { limits })).kind, "request");
  }
});

test("cyclic and very deep data is an error", () => {
  const [cyclic, twin] = [{}, {}].map((object) => Object.assign(object, { self: object }));
  let deep = [];
  for (let level = 0; level < 100000; level++) deep = [deep];
  for (const source of ["{{ x }}", "{{ x|tojson }}", "{{ x == y }}", "{{ [x, y]|sort }}"]) {
    assert.is(errorOf(() => compile(source).render({ x: cyclic, y: twin })).kind, "limit", source);
    assert.is(errorOf(() => compile(source).render({ x: deep, y: [deep] })).kind, "limit", source);
  }
});

test("a failed render leaves the next one its whole budget", () => {
  const template = compile("{% macro m(n) %}{{ m(n - 1) if n }}{% endmacro %}{{ m(n) }}.");
  errorOf(() => template.render({ n: 1000 }));
  assert.is(template.render({ n: 200 }), ".");
});

test("10,000 messages and a message of 10 MB render under the defaults", () => {
  const source =
    "{% for m in messages %}<{{ m.role|upper }}>{{ m.content.split('</think>')[-1]|trim|replace('a', 'b')|tojson }}{% endfor %}";
  const many = Array.from({ length: 10000 }, () => ({ role: "user", content: "a ".repeat(50) }));
  const large = [{ role: "user", content: "one line of text\n".repeat(600000) }];
  for (const template of inMemory(source)) {
    assert.is(template.apply({ messages: many }).length, 10000 * 107);
    assert.is(template.apply({ messages: large }).length, 600000 * 18 + 6);
  }
});

test("a long template with many branches compiles", () => {
  const branches = Array.from({ length: 5000 }, (_, index) => `{% elif n == ${index} %}${index}`).join("");
  for (const template of inMemory(`{% if false %}${branches}{% else %}other{% endif %}`)) {
    assert.equal(
      [0, 31, 32, 4999, 5000].map((n) => template.render({ n })),
      ["0", "31", "32", "4999", "other"],
    );
  }
});

test.run();
