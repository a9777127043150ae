// Long needles and long keys, which the engine alone handles in quadratic time.
import fc from "fast-check";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { compile } from "../../chat/index.ts";
import { findLastText, findText } from "../../runtime/values/find-text.ts";
import { errorOf, inMemory } from "../support/backends.ts";

function assertPrints(source, expected, variables = {}) {
  for (const template of inMemory(source)) assert.is(template.render(variables), expected, source.slice(-80));
}

test("both searches agree with the engine's, on text that is full of near misses", () => {
  const runs = fc.array(fc.constantFrom("a", "ab", "b", "ā", "a".repeat(15), "a".repeat(130), "ab".repeat(70)), {
    maxLength: 30,
    size: "max",
  });
  const cases = fc.tuple(runs, fc.nat(), fc.nat(600), fc.constantFrom("", "", "a", "b"), fc.nat(), fc.boolean());
  const agrees = ([parts, start, length, extra, place, before]) => {
    const text = parts.join("");
    const part = text.slice(start % (text.length + 1)).slice(0, length);
    const needle = before ? extra + part : part + extra;
    for (const at of [0, place % (text.length + 1), text.length]) {
      assert.is(findText(text, needle, at), text.indexOf(needle, at));
      assert.is(findLastText(text, needle, at), text.slice(0, at).lastIndexOf(needle));
    }
  };
  fc.assert(fc.property(cases, agrees), { seed: 1, numRuns: 1000 });
});

test("every method finds a long needle among near misses", () => {
  const n = `${"a".repeat(50000)}b${"a".repeat(50000)}`;
  const s = "a".repeat(200000) + n + "a".repeat(100000);
  const printed = {
    "n in s": "True",
    "n ~ 'c' in s": "False",
    "s.find(n), s.rfind(n), s.index(n), s.rindex(n), s.count(n)": "(200000, 200000, 200000, 200000, 1)",
    "s.split(n)|map('length')|list + s.rsplit(n)|map('length')|list": "[200000, 100000, 200000, 100000]",
    "s.partition(n)[0]|length, s.rpartition(n)[2]|length": "(200000, 100000)",
    "s.replace(n, '')|length, s|replace(n, '')|length": "(300000, 300000)",
    [`'${n}' in s, s.split('${n}')|length`]: "(True, 2)",
  };
  for (const [expression, expected] of Object.entries(printed)) assertPrints(`{{ ${expression} }}`, expected, { s, n });
});

test("a long prefill is found in its place, and searching for it elsewhere is paid for", () => {
  const content = `${"a".repeat(500000)}b${"a".repeat(500000)}`;
  const messages = [
    { role: "user", content: "a".repeat(2000000) },
    { role: "assistant", content },
  ];
  const apply = (change) =>
    compile(`{% for m in messages %}{{ m.content${change} }}{% endfor %}`).apply({
      messages,
      continue_final_message: true,
    });
  assert.is(apply("").length, 3000001);
  assert.is(errorOf(() => apply("|replace('b', 'c')")).kind, "limit");
});

const PREFIX = "a".repeat(16400);

test("unique tells apart thousands of long strings of one length", () => {
  const keys = Array.from({ length: 3000 }, (_, index) => PREFIX + (1000 + (index % 2000)));
  assertPrints("{{ keys|unique(true)|list|length }}", "2000", { keys });
});

test("unique confuses no long key with another", () => {
  const piece = "a".repeat(16383);
  const keys = [piece, `${piece}a`, "a", "", piece + piece, `${piece + piece}a`, 2n ** 64n, "10000000000000000"];
  assertPrints("{{ (keys + keys + [2.0 ** 64])|unique(true)|list|length }}", "8", { keys });
});

test("a dict holds hundreds of long keys, and a request's holds any number", () => {
  const keys = Array.from({ length: 200 }, (_, index) => PREFIX + index);
  assertPrints("{% set d = {}.fromkeys(keys, 1) %}{{ d|length, d[keys[7]], keys[7] ~ '!' in d }}", "(200, 1, False)", {
    keys,
  });
  const d = Object.fromEntries(keys.map((key, index) => [key, index]));
  assertPrints("{{ d[keys[7]] }} {{ d.values()|sum }}", "7 19900", { d, keys });
});

test.run();
