import { test } from "uvu";
import * as assert from "uvu/assert";
import { BACKENDS } from "../../conformance/backends.ts";
import { definitionOf } from "../../conformance/corpus.ts";
import { compare } from "../../conformance/differential/compare.ts";
import { generate } from "../../conformance/differential/generate.ts";
import { describeGroup, search } from "../../conformance/differential/search.ts";
import { leaf, sourceOf } from "../../conformance/differential/tree.ts";
import { hasReference, PYTHON_NEEDED } from "../../conformance/python.ts";
import { filterTables } from "../../runtime/filters/table.ts";
import { testIf } from "../support/needs.ts";

const pythonTest = testIf(hasReference(), PYTHON_NEEDED);
const { javascript, closures } = BACKENDS;

/** The cases of seed 1 that fall under a documented difference. A change to the generator changes their numbers. */
const KNOWN_CASES = {};

test("a seed and a number decide a case", () => {
  assert.equal(generate(7, 3), generate(7, 3));
  assert.not.equal(generate(7, 3), generate(8, 3));
});

test("the generator reaches every filter", () => {
  const text = Array.from({ length: 10000 }, (_, index) => sourceOf(generate(1, index).tree)).join("");
  const used = new Set(text.match(/(?<=\|)\w+/g));
  const names = filterTables().flatMap(Object.keys);
  assert.equal(
    names.filter((name) => !used.has(name)),
    [],
  );
});

pythonTest("generated cases match Python, and most of them render", async () => {
  const cases = 3000;
  const { rendered, known, groups } = await search({ seed: 1, cases, shrink: 5 }, { javascript, closures });
  assert.is(groups.length, 0, groups.map(describeGroup).join("\n"));
  assert.ok(rendered > cases * 0.8, `only ${rendered} rendered`);
  assert.equal(Object.fromEntries(known), KNOWN_CASES);
});

pythonTest("a planted fault is found and shrunk", async () => {
  const faulty = ({ sources }) => javascript(definitionOf("case", sources[0].source.replaceAll(" // ", " / ")));
  const { groups } = await search({ seed: 1, cases: 500, shrink: 3 }, { faulty });
  assert.ok(groups.length);
  const [shortest] = groups.map(([{ source }]) => source).sort((left, right) => left.length - right.length);
  assert.match(shortest, /^\{\{.{1,10} \/\/ .{1,10}\}\}$/);
});

test("where Python is excused, optimized code must still match unoptimized code", async () => {
  const python = { ask: async () => ({ text: "<function range at 0x7f0000000000>" }), close() {} };
  const faulty = () => javascript(definitionOf("case", "wrong"));
  const sample = { tree: leaf("body", "{{ range }}"), data: {} };
  const { misses, known } = await compare(sample, python, { javascript, faulty });
  assert.equal(misses, [{ backend: "faulty", actual: { text: "wrong" } }]);
  assert.is(known, "Python prints a memory address");
});

test("an address is excused even in pieces, and only where one is printed", async () => {
  const python = { ask: async () => ({ text: "56" }), close() {} };
  const outcomeOf = (source: string) => compare({ tree: leaf("body", source), data: {} }, python, { javascript });
  assert.is((await outcomeOf("{{ [1]|select|string|length }}")).known, "Python prints a memory address");
  assert.is((await outcomeOf("{{ [1]|select|list|string|length }}")).misses.length, 2);
});

test.run();
