// The grammar of a JSON reply, with Ajv as the judge.
import Ajv from "ajv/dist/2020.js";
import addFormats from "ajv-formats";
import fc from "fast-check";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { compile, replyGrammar } from "../../chat/index.ts";
import { FORMATS } from "../../chat/schema/string-formats.ts";
import { errorOf } from "../support/backends.ts";
import { compiled } from "./xgrammar.ts";

const template = compile("{% for m in messages %}{{ m.content }}{% endfor %}");
const tagOf = (schema, strict = true) =>
  replyGrammar(
    template,
    { messages: [{ role: "user", content: "Go" }] },
    { responseFormat: { type: "json_schema", json_schema: { schema, strict } } },
  );
const ajv = addFormats(new Ajv({ strict: false, logger: false }));

const pet = (kind, more) => ({ type: "object", properties: { kind: { const: kind }, ...more }, required: ["kind"] });
const tree = { type: "object", properties: { kids: { type: "array", items: { $ref: "#" }, maxItems: 2 } } };

/** A schema, values that it must allow, and values that it must refuse. */
const CASES = [
  [{ type: "string", minLength: 2, maxLength: 4 }, ["ab", '😀\n"é'], ["a", "abcde", 5]],
  [{ type: "string", minLength: 3 }, ["abc", "a\\\n".repeat(9)], ["ab"]],
  [{ type: "string", maxLength: 600 }, ["", "a".repeat(600)], ["a".repeat(601)]],
  [{ type: "string", pattern: '^[A-Z]{2}-\\d{1,3}(/[a-z"]+)?$' }, ["AB-1", 'AB-123/x"'], ["AB-1234", "ab-1"]],
  [{ type: "string", pattern: "^a+b+$", minLength: 3, maxLength: 4 }, ["aab", "abbb"], ["ab", "aabbb", "aaaa"]],
  [{ type: "string", pattern: "^(a+-)*b$", minLength: 4 }, ["aa-b", "a-".repeat(99) + "b"], ["a-b"]],
  [{ type: "string", pattern: "^x(ab)+$", maxLength: 6 }, ["xabab"], ["xababab"]],
  [{ type: "string", pattern: "@", maxLength: 5 }, ["@", 'é"@\n.'], ["abcde", "abcde@"]],
  [{ type: "string", format: "email", maxLength: 12 }, ["ada@mail.org"], ["adam@mail.org"]],
  [{ type: "string", maxLength: 2 ** 53 - 1 }, ["", "abc"], [1]],
  [{ type: "array", items: { const: 1 }, maxItems: 1e300 }, [[], [1, 1, 1]], [[2]]],
  [{ type: "array", items: { const: 1 }, maxItems: 2 ** 24 }, [[], [1, 1, 1]], [[2]]],
  [{ type: "string", pattern: "^a{2,99999999999999999999999}$" }, ["aaa"], ["a"]],
  ...["path", "binary", "uuid4", "file-path"].map((format) => [{ type: "string", format }, ["a/b"], [1]]),
  [{ type: "string", pattern: "b+c" }, ["abbcd"], ["ac"]],
  [{ type: "string", pattern: "^[a-zà-ÿ]+$", maxLength: 3 }, ["éa"], ["abcd", "a1", "日"]],
  [{ type: "string", pattern: "^\\S.*$" }, ['é 日"😀'], [" a", "a\n"]],
  [{ type: "integer", exclusiveMinimum: -13, maximum: 207 }, [-12, 0, 99, 207], [-13, 208, 1.5]],
  [{ type: "number", exclusiveMinimum: 0, exclusiveMaximum: 1 }, [0.001, 0.999], [0, 1]],
  [{ type: "number", minimum: -1.25, maximum: 12.5 }, [-1.25, 12.5, 3], [-1.26, 12.51]],
  [{ type: "integer", multipleOf: 5, minimum: 1, maximum: 60 }, [5, 60], [0, 7]],
  [{ enum: ['a"b', 1, null, [true, { k: "é" }]] }, ['a"b', 1, null, [true, { k: "é" }]], ["a", []]],
  [{ enum: [-0.6, -0.3, 0, 0.3, 0.6, 0.9, 1.2] }, [-0.6, 0.9], [-0.9]],
  [{ type: "string", enum: ["a", 1] }, ["a"], [1]],
  [{ type: ["boolean", "null"] }, [true, null], [0]],
  [
    { type: "array", items: { type: "boolean" }, minItems: 2, maxItems: 3 },
    [[true, false]],
    [[true], [true, true, true, true]],
  ],
  [{ type: "array", prefixItems: [{ const: 1 }, { const: 2 }], items: false }, [[], [1], [1, 2]], [[2], [1, 2, 3]]],
  [
    { type: "object", properties: { a: { const: 1 }, b: { const: 2 }, c: { const: 3 } }, required: ["b"] },
    [{ b: 2 }, { a: 1, b: 2, c: 3 }],
    [{}, { a: 1, c: 3 }, { b: 2, d: 4 }],
  ],
  [
    { type: "object", properties: { a: { const: 1 } }, additionalProperties: { type: "boolean" } },
    [{ a: 1, ab: true }],
    [{ a: true }],
  ],
  [
    { type: "object", properties: JSON.parse('{"__proto__": {"const": 1}, "r0": {"const": 2}}'), required: ["r0"] },
    [{ r0: 2 }],
    [{}],
  ],
  [{ type: "object" }, [{}, { a: [1, { b: null }, "c"] }], [[], "a"]],
  [tree, [{ kids: [{ kids: [] }, {}] }], [{ kids: [1] }]],
  [{ $defs: { "a/b c": { const: 1 } }, $ref: "#/$defs/a~1b%20c" }, [1], [2]],
  [
    { allOf: [pet("cat"), { properties: { age: { type: "integer" } }, required: ["age"] }] },
    [{ kind: "cat", age: 1 }],
    [{ kind: "cat" }],
  ],
  [
    { oneOf: [pet("cat", { lives: { type: "integer" } }), pet("dog")] },
    [{ kind: "cat", lives: 9 }, { kind: "dog" }],
    [{ kind: "dog", lives: 9 }],
  ],
  [{ type: "integer", anyOf: [{ maximum: 1 }, { minimum: 9 }] }, [1, 9], [5, "a"]],
  ...[...FORMATS.keys()].map((format) => [{ type: "string", format }, [], ["?"]]),
];

test("a grammar takes the values that fit, and all that it allows is valid", async () => {
  for (const [schema, fitting, others] of CASES) {
    const [grammar, shown] = [await compiled(tagOf(schema)), JSON.stringify(schema)];
    for (const value of fitting)
      for (const indent of [0, 2]) assert.ok(grammar.accepts(JSON.stringify(value, null, indent)), `${shown} ${value}`);
    for (const value of others) assert.not(grammar.accepts(JSON.stringify(value)), `${shown} ${value}`);
    const texts = [];
    for (let seed = 0; seed < 20; seed++) texts.push(await grammar.walk(seed));
    assert.ok(texts.some(Boolean), shown);
    for (const text of texts.filter(Boolean)) assert.ok(ajv.validate(schema, JSON.parse(text)), `${shown} ${text}`);
  }
});

test("a number is taken exactly when it lies between the bounds", async () => {
  const hundredths = fc.integer({ min: -150000, max: 150000 }).map((value) => value / 100);
  const property = fc.asyncProperty(
    hundredths,
    hundredths,
    fc.array(hundredths),
    fc.boolean(),
    async (a, b, values, isInteger) => {
      const schema = { type: isInteger ? "integer" : "number", minimum: Math.min(a, b) - 1, maximum: Math.max(a, b) };
      const grammar = await compiled(tagOf(schema));
      const near = [a, b].flatMap((bound) =>
        [-1.01, -1, -0.01, 0, 0.01].map((step) => Number((bound + step).toFixed(2))),
      );
      for (const value of [...near, ...values].flatMap((one) => [one, Math.round(one)]))
        assert.is(grammar.accepts(`${value}`), ajv.validate(schema, value), `${value}`);
    },
  );
  await fc.assert(property, { seed: 14, numRuns: 40 });
});

test("multipleOf is decimal", async () => {
  const thousandths = Array.from({ length: 601 }, (_, place) => 5 * place - 1500);
  for (const step of [10, 100, 250, 300, 1000]) {
    const multipleOf = step / 1000;
    const bounded = { type: "number", multipleOf, exclusiveMinimum: -0.7, maximum: 1.26 };
    const schemas = [bounded, { ...bounded, enum: thousandths.map((one) => one / 1000) }];
    for (const schema of step === 300 ? schemas : [...schemas, { type: "number", multipleOf }]) {
      const grammar = await compiled(tagOf(schema));
      const fits = (one) => one % step === 0 && (!("maximum" in schema) || (one > -700 && one <= 1260));
      assert.equal(
        thousandths.filter((one) => grammar.accepts(`${one / 1000}`)),
        thousandths.filter(fits),
      );
    }
  }
});

test("a union's enums are read a fixed number of times, however long they are", () => {
  let reads = 0;
  const counted = (item) => new Proxy([item], { get: (list, key) => ++reads && list[key] });
  const lists = (from, length) => ({ enum: Array.from({ length }, (_, place) => counted(from + place)) });
  for (const [union, second] of [
    ["oneOf", 1e6],
    ["anyOf", 1e6],
    ["allOf", 0],
  ]) {
    const [few, many] = [100, 400].map((length) => {
      reads = 0;
      tagOf({ [union]: [lists(0, length), lists(second, length)] });
      return reads;
    });
    assert.ok(few > 0 && many <= 4 * few, union);
  }
  assert.match(
    errorOf(() => tagOf({ oneOf: [{ const: { a: 1, b: 2 } }, { const: { b: 2, a: 1 } }] })).message,
    "overlap",
  );
});

test("whitespace and digits are bounded", async () => {
  const grammar = await compiled(tagOf({ type: "array", items: { type: "number" } }));
  assert.ok(grammar.accepts("[\n    1.5e10\n]"));
  for (const text of [`[${" ".repeat(40)}]`, `[${"\n".repeat(9)}]`, `[${"1".repeat(40)}]`])
    assert.not(grammar.accepts(text));
});

test("what can't be enforced is an error under strict, and is left out otherwise", async () => {
  const cases = [
    [{ not: { const: 1 } }, '"not"'],
    [{ type: "array", uniqueItems: true }, '"uniqueItems"'],
    [{ type: "string", pattern: "^(?!a)" }, "lookaround"],
    [{ type: "string", pattern: "^\\p{L}+$" }, "beyond ASCII"],
    [{ type: "number", multipleOf: 2 }, '"multipleOf"'],
    [{ oneOf: [{ type: "number" }, { type: "integer" }] }, '"oneOf"'],
    [{ type: "object", minProperties: 1 }, '"minProperties"'],
    [{ $ref: "https://example.com/other.json" }, '"$ref"'],
    [{ type: "date" }, "unknown type"],
  ];
  for (const [inner, cause] of cases) {
    const schema = { type: "object", properties: { a: inner } };
    const { kind, message } = errorOf(() => tagOf(schema));
    assert.is(kind, "request");
    assert.match(message, cause);
    assert.ok((await compiled(tagOf(schema, false))).accepts("{}"));
  }
});

test("a schema that allows nothing, or has no end, is refused", () => {
  const deep = Array.from({ length: 5000 }).reduce((items) => ({ type: "array", items }), {});
  const either = { anyOf: [{ minimum: 1 }, { minimum: 2 }] };
  const cases = [
    [{ type: "integer", minimum: 2, maximum: 1 }, "allows no value"],
    [{ $ref: "#" }, "refers to itself"],
    [deep, "nested"],
    [{ type: "array", prefixItems: Array.from({ length: 20_000 }, () => ({})) }, "a tuple of more than"],
    [{ type: "string", pattern: "^(([a-z]{1,120} ){1,120}-){1,120}$" }, "too large"],
    [{ anyOf: [..."abcdefghijklmnopqrst"].map((one) => ({ pattern: `^(${one}{1,120} ){1,120}$` })) }, "too large"],
    [
      { enum: [...Array(50_000).keys()], anyOf: Array.from({ length: 999 }, (_, minimum) => ({ minimum })) },
      "too large",
    ],
    [{ type: "string", minLength: 2 ** 53 - 1 }, "more than"],
    [{ type: "array", minItems: 1e300 }, "more than"],
    [{ type: "integer", minimum: 1e30 }, "more than 20 digits"],
    [{ allOf: Array.from({ length: 30 }, () => ({ ...either })) }, "alternatives"],
  ];
  for (const [schema, cause] of cases) assert.match(errorOf(() => tagOf(schema, false)).message, cause);
});

test.run();
