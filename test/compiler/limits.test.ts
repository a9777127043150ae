import { test } from "uvu";
import * as assert from "uvu/assert";
import { compile, TemplateError } from "../../chat/index.ts";
import { located } from "../../compiler/refusal.ts";
import { RUNAWAYS } from "../../conformance/runaways.ts";
import { locate } from "../../runtime/errors.ts";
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

function thrownBy(run) {
  try {
    run();
  } catch (error) {
    return error;
  }
  assert.unreachable();
}

const everyBackend = async (source, options) => [...inMemory(source, options), await aheadOfTime(source, options)];

test("the engine's own bounds are limits, once ours are lifted", async () => {
  const limits = { callDepth: 1e15, work: 1e15, stringLength: 1e15, nesting: 1e15 };
  for (const source of ["{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}", "{{ 'ab' * 2 ** 32 }}"]) {
    for (const template of await everyBackend(source, { limits })) {
      assert.match(errorOf(() => template.render({})).message, "Too large or too deep for this engine");
    }
  }
  assert.is(errorOf(() => compile(`{{ ${"(".repeat(1e5)}1${")".repeat(1e5)} }}`, { limits })).kind, "limit");
});

test("each engine's words for its bounds make a limit", () => {
  const v8 = [() => new Array(2 ** 32), () => 1n << (2n ** 40n), () => "a".repeat(2 ** 32)].map(thrownBy);
  const javaScriptCore = [
    "Maximum call stack size exceeded.",
    "Out of memory",
    "Out of memory: BigInt generated from this operation is too big",
    "Array size is not a small enough positive integer.",
    "Array length must be a positive integer of safe magnitude.",
    "Length exceeded the maximum array length",
  ];
  const spiderMonkey = [
    "invalid array length",
    "BigInt is too large to allocate",
    "repeat count must be less than infinity and not overflow maximum string size",
  ];
  const internal = ["too much recursion", "allocation size overflow"].map((message) =>
    Object.assign(new Error(message), { name: "InternalError" }),
  );
  const ranges = ["Map maximum size exceeded", ...javaScriptCore, ...spiderMonkey].map((text) => new RangeError(text));
  for (const error of [...v8, ...ranges, ...internal]) {
    const result = locate(error, undefined, [0]);
    assert.is(result instanceof TemplateError && result.kind, "limit", error.message);
  }
});

test("any other RangeError is no limit", async () => {
  for (const mistake of [() => (1).toFixed(200), () => BigInt(1.5), () => "a".repeat(-1), () => 1n / 0n]) {
    const error = thrownBy(mistake);
    const fail = () => {
      throw error;
    };
    assert.is(
      thrownBy(() => located({ file: "t", source: "" }, fail)),
      error,
    );
    const request = { x: Object.defineProperty({}, "y", { get: fail }) };
    for (const template of await everyBackend("{{ x.y }}"))
      assert.is(
        thrownBy(() => template.render(request)),
        error,
      );
    for (const template of inMemory("{{ 1|fail }}", { filters: { fail } })) {
      const { kind, message } = errorOf(() => template.render({}));
      assert.equal([kind, message.includes(`fail threw ${error}`)], ["runtime", true]);
    }
  }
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
