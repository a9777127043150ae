import { test } from "uvu";
import * as assert from "uvu/assert";
import { fix, keepIfSameOutput } from "../../authoring/check/fix.ts";
import { withSource } from "../../authoring/check/trial.ts";
import { compile } from "../../chat/index.ts";
import { definitionOf, readCorpus } from "../../conformance/corpus.ts";
import { attempt } from "../../runtime/attempt.ts";
import { corpus, corpusTest } from "../support/needs.ts";
import { fixed } from "./checked.ts";

const unreached = (code) => `{% if rare is number %}${code}{% endif %}`;
const outcome = (render) => {
  const result = attempt(render);
  return typeof result === "string" ? result : { error: result.kind === "raised" ? result.message : result.kind };
};

const REWRITES = [
  ["{{ a.strip() }}", "{{ (a + '') | trim }}"],
  ["{{ a.strip() if a is string }}", "{{ a | trim if a is string }}"],
  ["{{ (a ~ 'x').strip( ) .upper()[0] }}", "{{ (((a ~ 'x') | trim)  | upper)[0] }}"],
  ["{{ a.split('b')[-1].lower() }}", "{{ a.split('b')[-1] | lower }}"],
  ["{{ a.split()[0].lower() }}", "{{ (a.split()[0] + '') | lower }}"],
  ["{{ 'x' + a.replace('b', 'c') }}", "{{ 'x' + (a + '') | replace('b', 'c') }}"],
  ["{% for k, v in a.items() %}{{ k }}{% endfor %}", "{% for k, v in a | default(none) | items %}{{ k }}{% endfor %}"],
  [
    "{% if a %}{% for k in a.items() %}{{ k }}{% endfor %}{% endif %}",
    "{% if a %}{% for k in a | items %}{{ k }}{% endfor %}{% endif %}",
  ],
  ["{{ a is mapping and a.get('b', None) }}", "{{ a is mapping and a['b'] | default(none) }}"],
  ["{{ a == True or 'False' }}", "{{ a == true or 'False' }}"],
  // What a test showed no longer holds once the name is bound again.
  ...[
    "{% if a is string %}{% if 1 %}{% set a = none %}{% endif %}@{% endif %}",
    "{% if a is string %}{% for a in [1] %}@{% endfor %}{% endif %}",
    "{% if a is string %}{% macro f(a) %}@{% endmacro %}{{ f(1) }}{% endif %}",
    "{% if a is string or a %}@{% endif %}",
    "{% if a is string %}{% else %}@{% endif %}",
  ].map((frame) => ["{{ a.upper() }}", "{{ (a + '') | upper }}"].map((code) => frame.replace("@", code))),
];

test("each rewrite keeps the output and the failures, for values of every type", () => {
  const values = [undefined, null, "", " a b B ", "ß", 0, 7, true, [], [" b "], {}, { b: null }, { b: 1, items: 2 }];
  for (const [before, after] of REWRITES) {
    assert.is(fixed(unreached(before)).source, unreached(after));
    for (const a of values) {
      const [was, is] = [before, after].map((source) => outcome(() => compile(source).render({ a })));
      assert.equal(is, was, `${before} on ${JSON.stringify(a)}`);
    }
  }
});

test("a rewrite that is equal only for some values is not made", () => {
  for (const code of [
    "{{ a.title() }}",
    "{{ a.strip('x') }}",
    "{{ ', '.join(a) }}",
    "{{ a.replace(b, c) }}",
    "{{ (a | safe).replace('<', '>') }}",
    "{{ a.items() | length }}",
    "{{ a.get('b', 1) }}",
    "{{ a.get('keys', 1) if a is mapping }}",
    "{{ {'b': missing}.get('b', 1) }}",
    "{{ b is eq a.strip()[0] }}",
    "{% set ns = namespace(strip=range) %}{{ ns.strip() }}",
  ])
    assert.is(fixed(unreached(code)).source, unreached(code));
  assert.is(fixed(unreached("{{ a.strip() }}"), { filters: { trim: String } }).rewrites, 0);
});

test("rendering refuses a rewrite that differs, if only on content of None", () => {
  const definition = definitionOf("t", "{{ messages[0].content.strip() }}");
  const result = keepIfSameOutput(definition, "{{ messages[0].content | trim }}", 1);
  assert.equal([result.source, result.rewrites], [definition.sources[0].source, 0]);
  assert.match(result.obstacle, "rendered differently");
  assert.match(fixed("{{ a.b.strip() }}").obstacle, "renders no sample chat");
  assert.match(fixed("{{ a.strip() }}{% if").obstacle, "errors");
});

corpusTest("every corpus template renders every request as before once it is fixed, and needs no second fix", () => {
  const clock = { now: new Date(2025, 2, 7) };
  let changed = 0;
  for (const { definition, cases } of readCorpus(corpus)) {
    if (cases.length < 2) continue;
    const [named] = definition.sources;
    const { source, rewrites, obstacle } = fix(definition, 0);
    assert.not.match(obstacle ?? "", "differently", named.file);
    if (!rewrites) continue;
    changed++;
    const templates = [named.source, source].map((text) => withSource(definition, text));
    for (const { name, input } of cases) {
      const [was, is] = templates.map((template) => outcome(() => template.apply(input.request, clock)));
      assert.equal(is, was, name);
    }
    // A rewrite that is left over would be made, or have an obstacle.
    const second = fix({ ...definition, sources: [{ ...named, source }] }, 0);
    assert.equal(second, { source, rewrites: 0, requests: 0 }, named.file);
  }
  assert.ok(changed > 100, `${changed} templates were rewritten`);
});

test.run();
