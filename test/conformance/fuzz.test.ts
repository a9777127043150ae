import fc from "fast-check";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { parseJson, TemplateError } from "../../chat/index.ts";
import { BACKENDS } from "../../conformance/backends.ts";
import { definitionOf } from "../../conformance/corpus.ts";
import { generate } from "../../conformance/differential/generate.ts";
import { sourceOf } from "../../conformance/differential/tree.ts";

const settings = {
  seed: Number(process.env.CHATC_FUZZ_SEED ?? 1),
  numRuns: Number(process.env.CHATC_FUZZ_RUNS ?? 2000),
};
const VARIABLES = { s: "a b", t: "", n: 3, f: 1.5, p: true, xs: [1, 2], ws: ["x"], d: { a: null } };
const JINJA_PIECES = [
  ..."{{ }} {% %} {# #} {%- -%} {{+ +%} if elif else endif for in endfor set endset macro endmacro call".split(" "),
  ..."endcall filter raw endraw with block break is not and loop caller self s xs 1 1. 0x 1e ** // == \\x \\u".split(
    " ",
  ),
  ..."()[]{}'\"\\|.,:=~-*% \n\r\0é😀\u2028\ud800`$",
];
const JSON_PIECES = [
  ...'[]{}",:\\-+.eE01 \n\t\0\ud800\ufeff',
  "true",
  "null",
  "\\u",
  "\\ud83d",
  "1e999",
  '"__proto__"',
];

const soupOf = (pieces) => fc.array(fc.constantFrom(...pieces), { maxLength: 24 }).map((parts) => parts.join(""));

/** Valid text with a few pieces put in or taken out, which gets further into a parser than noise does. */
function damaged(valid, pieces) {
  const edit = fc.tuple(fc.nat(), fc.nat(4), fc.constantFrom("", ...pieces));
  return fc.tuple(valid, fc.array(edit, { minLength: 1, maxLength: 2 })).map(([text, edits]) =>
    edits.reduce((edited, [place, removed, added]) => {
      const at = place % (edited.length + 1);
      return edited.slice(0, at) + added + edited.slice(at + removed);
    }, text),
  );
}

function resultOf(work) {
  try {
    return { value: work() };
  } catch (error) {
    if (!(error instanceof TemplateError)) throw error;
    if (error.kind === "syntax") assert.ok(error.line >= 1 && error.column >= 1, "a syntax error has a position");
    return { error: error.kind };
  }
}

function checkTemplate(source) {
  const [javascript, closures] = [BACKENDS.javascript, BACKENDS.closures].map((compile) =>
    resultOf(() => compile(definitionOf("fuzz", source)).render(VARIABLES, { now: new Date(0) })),
  );
  assert.equal(closures, javascript);
}

/** What JSON.parse makes of the same text: it has no Map, bigint, boxed number or integer zero without a sign. */
function lossy(value) {
  if (typeof value === "number" || typeof value === "bigint" || value instanceof Number) return Number(value) + 0;
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map(lossy);
  const entries = value instanceof Map ? [...value] : Object.entries(value);
  return {
    entries: entries.sort(([left], [right]) => (left < right ? -1 : 1)).map(([key, item]) => [key, lossy(item)]),
  };
}

function checkJson(text) {
  const ours = resultOf(() => parseJson(text));
  let theirs: unknown;
  try {
    theirs = JSON.parse(text.replace(/^\ufeff/, ""));
  } catch {
    return assert.ok(ours.error, "parseJson accepts what JSON.parse refuses");
  }
  assert.equal(lossy(ours.value), lossy(theirs));
}

test("any source gives a result or a TemplateError, and the same on both back ends", () => {
  const generated = fc.nat().map((index) => sourceOf(generate(settings.seed, index).tree));
  const soup = soupOf([...JINJA_PIECES, ...JINJA_PIECES.map((piece) => ` ${piece} `)]);
  const inTag = fc
    .oneof(soup, fc.string({ unit: "binary" }))
    .chain((text) => fc.constantFrom(`{{${text}}}`, `{%${text}%}`));
  for (const sources of [soup, inTag, damaged(generated, JINJA_PIECES)]) {
    fc.assert(fc.property(sources, checkTemplate), settings);
  }
});

test("a source that repeats one opening thousands of times gives a result or a TemplateError", () => {
  for (const opening of ["(", "[", "{1:", "-", "not ", "1 + ", "s|d(", "1 if 1 else ", "s.a ~ ", "xs[", "2 ** "]) {
    checkTemplate(`{{ ${opening.repeat(20000)}1 }}`);
  }
  for (const step of [".a", "[0]", "|trim", "()", " is none"]) checkTemplate(`{{ s${step.repeat(20000)} }}`);
  for (const tag of ["{% if 1 %}", "{% for a in s %}", "{#", "{% raw %}", "{{"]) checkTemplate(tag.repeat(20000));
});

test("parseJson accepts and reads what JSON.parse does, and gives a TemplateError for the rest", () => {
  const valid = fc.json({ stringUnit: "binary" });
  for (const texts of [valid, soupOf(JSON_PIECES), damaged(valid, JSON_PIECES)]) {
    fc.assert(fc.property(texts, checkJson), settings);
  }
  for (const opening of ["[", '{"a":']) assert.ok(resultOf(() => parseJson(opening.repeat(1e6))).error);
});

test.run();
