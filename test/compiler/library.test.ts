import { execFileSync } from "node:child_process";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { compile, parseJson } from "../../chat/index.ts";
import { bundle } from "../../compiler/bundle/bundle.ts";
import { filterTables, findFilter } from "../../runtime/filters/table.ts";
import { GLOBALS } from "../../runtime/globals.ts";
import * as helpers from "../../runtime/helpers.ts";
import { findMethod } from "../../runtime/methods/table.ts";
import { TESTS } from "../../runtime/tests.ts";
import { METHOD_NAMES } from "../../runtime/values/lookup.ts";
import { aheadOfTime, definitionOf, errorOf, inMemory } from "../support/backends.ts";
import { root } from "../support/needs.ts";

const messages = [{ role: "user", content: "hi" }];

test("special tokens are variables that a request overrides", () => {
  const template = compile("{{ bos_token }}{{ eos_token }}", {
    specialTokens: { bos_token: "<s>", eos_token: "</s>" },
  });
  assert.is(template.apply({ messages }), "<s></s>");
  assert.is(template.apply({ messages, bos_token: "", eos_token: undefined }), "</s>");
});

test("apply defaults tools and documents to None, and render does not", () => {
  const template = compile("{{ tools }}|{{ documents }}|{{ add_generation_prompt }}");
  assert.is(template.apply({ messages }), "None|None|False");
  assert.is(template.render(), "||");
});

test("messages may be class instances, Maps or objects with no prototype", () => {
  class Turn {
    role = "user";
    content = "hi";
    absent = undefined;
  }
  const kinds = [new Turn(), new Map(Object.entries(messages[0])), Object.assign(Object.create(null), messages[0])];
  for (const template of inMemory(
    "{% for m in messages %}{{ m.role }}{{ m.get('content') }}{{ m|tojson }}{% endfor %}",
  )) {
    assert.is(template.apply({ messages: kinds }), 'userhi{"role": "user", "content": "hi"}'.repeat(3));
  }
});

test("a message that the caller changes is read afresh", () => {
  const template = compile("{{ messages|tojson }}");
  const request = { messages: [{ role: "user" }] };
  template.apply(request);
  request.messages[0].role = "tool";
  assert.is(template.apply(request), '[{"role": "tool"}]');
});

test("what parseJson returns works in a module with its own runtime", async () => {
  const text = '{"2": 1.0, "1": 12345678901234567890, "x": [1e+22, -0.0]}';
  assert.is((await aheadOfTime("{{ d|tojson }}")).render({ d: parseJson(text) }), text);
});

test("the caller's filters and globals get plain values", () => {
  const filters = { show: (...args) => JSON.stringify(args), trim: () => "mine" };
  const globals = { twice: (value) => [value, value], site: "here", range: () => ["r"] };
  const source =
    "{{ {'a': 1.0}|show('x'|safe, k=(1, 2)) }} {{ ' '|trim }} {{ twice(site)|map('show')|join }} {{ range(9) }}";
  for (const template of inMemory(source, { filters, globals })) {
    assert.is(template.render({}), `[{"a":1},"x",{"k":[1,2]}] mine ["here"]["here"] ['r']`);
  }
});

test("a filter that throws is reported at its place", () => {
  const boom = () => {
    throw new Error("no");
  };
  const error = errorOf(() => compile("\n{{ 1|boom }}", { filters: { boom } }).render());
  assert.equal([error.kind, error.line, /boom threw Error: no/.test(error.message)], ["runtime", 2, true]);
});

test("a filter may render another template", () => {
  const inner = compile("<{{ x }}>");
  const filters = { wrap: (x) => inner.render({ x }) };
  assert.is(compile("{{ 1|wrap|wrap }}", { filters }).render(), "<<1>>");
});

test("templates that share cached code keep their own options", () => {
  const make = (word) =>
    compile("{{ bos_token|f }}{{ x.y }}", {
      name: word,
      specialTokens: { bos_token: word },
      filters: { f: (s) => s + word },
    });
  const [a, b] = [make("a"), make("b")];
  assert.equal([a.render({ x: {} }), b.render({ x: {} })], ["aa", "bb"]);
  assert.equal(
    [a, b].map((template) => errorOf(() => template.render()).file),
    ["a", "b"],
  );
});

test("the same source is compiled once, and the cache is bounded", () => {
  const original = globalThis.Function;
  let evaluations = 0;
  globalThis.Function = new Proxy(original, { construct: (target, args) => ++evaluations && new target(...args) });
  try {
    compile("cached");
    compile("cached");
    assert.is(evaluations, 1);
    for (let index = 0; index < 300; index++) compile(`other ${index}`);
    compile("cached");
    assert.is(evaluations, 302);
  } finally {
    globalThis.Function = original;
  }
});

test("compile works where eval is forbidden", () => {
  const program = `import { compile } from "chatc"; console.log(compile("{% for i in range(3) %}{{ i }}{% endfor %}").render())`;
  const flags = ["--disallow-code-generation-from-strings", "--input-type=module", "-e", program];
  assert.is(execFileSync(process.execPath, flags, { cwd: root, encoding: "utf8" }), "012\n");
});

test("generated code can find every built-in", () => {
  const exported = new Set(Object.values(helpers));
  const filters = filterTables().flatMap(Object.keys).map(findFilter);
  const methods = Object.values(METHOD_NAMES).flat().map(findMethod);
  const builtins = [...filters, ...methods, ...Object.values(TESTS), ...Object.values(GLOBALS)];
  assert.equal(
    builtins.filter(({ run }) => !exported.has(run)),
    [],
  );
});

test("a module's declarations list the variables that it reads, and not its own", async () => {
  const source = "{% if enable_thinking %}{% set own = 1 %}{% else %}{% set own = range(2) %}{% endif %}{{ own }}";
  const { declarations } = await bundle(definitionOf(source));
  assert.match(declarations, '"enable_thinking"?: unknown');
  assert.not.match(declarations, /"own"|"range"/);
});

test.run();
