import { readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { format } from "../../authoring/format/format.ts";
import { compile, TemplateError } from "../../chat/index.ts";
import { addFormat } from "../../cli/format.ts";
import { compileDefinition } from "../../compiler/compile.ts";
import { definitionOf, OWN_CASES, readCorpus } from "../../conformance/corpus.ts";
import { agrees, outcomeOf } from "../../conformance/outcome.ts";
import { attempt } from "../../runtime/attempt.ts";
import { chatc as built } from "../cli/chatc.ts";
import { folderWith } from "../support/hub.ts";
import { chatcWith } from "../support/in-process.ts";
import { corpus, corpusTest } from "../support/needs.ts";

const chatc = chatcWith(addFormat);
const formatted = (source) => format(definitionOf("t", source), { name: "default", file: "t", source });
const ONE_LINE =
  "{#top#}{%for m in messages%}{%if m['role']=='user'and not m.x[1:-1]%}Q: {{m.content|trim}}\n\nit's{%else%}{{f(a=-1,*b)if {'a':{}}}}{%endif%}{%endfor%}";
const LAID_OUT = String.raw`{#- top #}
{%- for m in messages %}
    {%- if m['role'] == 'user' and not m.x[1:-1] %}
        {{- 'Q: ' }}
        {{- m.content | trim }}
        {{- '\n\n' }}
        {{- "it's" }}
    {%- else %}
        {{- f(a=-1, *b) if {'a': {} } }}
    {%- endif %}
{%- endfor %}
`;

test("a template of one line is laid out", () => assert.is(formatted(ONE_LINE), LAID_OUT));

test("blank lines and comments stay where they were, and long tags are broken", () => {
  const source = "{% set a = 1 %} {# why #}\n\n{# two\n lines -#}\n{{ a }}";
  assert.is(
    formatted(source.replace(" {#", " {#-").replace("why #", "why -#")),
    "{%- set a = 1 %} {#- why #}\n\n{#- two\n lines #}\n{{- a }}\n",
  );
  const lines = formatted(`{{ ${Array(30).fill("'some words'").join("+")} }}`).split("\n");
  assert.ok(lines.length > 3 && lines.every(({ length }) => length <= 120) && lines[1].startsWith("    + "));
});

test("any mix of text, comments and whitespace marks keeps its output", () => {
  const parts = [
    " ",
    "\n",
    "\r\n",
    "\t",
    "a'",
    '"\\',
    "\u2028",
    "{{ 1 }}",
    "{{- 'x\\\ny\n' -}}",
    "{#c#}",
    "{#- c -#}",
    "{#+ c +#}",
    "{#--#}",
    "{% raw %}{{ {% endraw %}",
    "{%+ if 1 -%} b\n {% endif +%}",
    "{% set v %} c\n{% endset %}{{v}}",
  ];
  const property = fc.property(fc.array(fc.constantFrom(...parts), { maxLength: 10 }), (pieces) => {
    const [source, result] = [pieces.join(""), formatted(pieces.join(""))];
    assert.equal(
      [compile(result).render(), formatted(result), result.split("{#").length],
      [compile(source).render(), result, source.split("{#").length],
    );
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
});

/** The recorded outcomes stand for the original's, which the conformance test shows them to be. */
function missesIn(folder) {
  return [...readCorpus(folder)].flatMap(({ definition, cases }) => {
    const [named] = definition.sources;
    const source = attempt(() => format(definition, named));
    if (source instanceof TemplateError)
      return attempt(() => compileDefinition(definition)) instanceof TemplateError ? [] : [named.file];
    if (format(definition, { ...named, source }) !== source) return [named.file];
    const after = compileDefinition({ ...definition, sources: [{ ...named, source }] });
    return cases.filter(({ input, expected }) => !agrees(expected, outcomeOf(after, input))).map(({ name }) => name);
  });
}

test("the project's cases keep their outcomes, and a second run changes nothing", () =>
  assert.equal(missesIn(OWN_CASES), []));
corpusTest("so do all of the corpus's templates", () => assert.equal(missesIn(corpus), []));

test("the command keeps a byte-order mark and line endings, and writes nothing under --check or for a broken file", async () => {
  const cwd = folderWith({
    "t.jinja": `\ufeff${ONE_LINE.replaceAll("\n", "\r\n")}`,
    "bad.jinja": "{{ 1 + }}",
    "c.json": '{"chat_template": "a"}',
  });
  const run = async (...args) => (await chatc(["format", ...args], { cwd })).status;
  const read = (name) => readFileSync(join(cwd, name), "utf8");
  assert.equal([await run("t.jinja", "--check"), read("t.jinja").includes("{%-")], [1, false]);
  assert.equal([await run("t.jinja"), await run("t.jinja", "--check")], [0, 0]);
  assert.is(read("t.jinja"), `\ufeff${LAID_OUT.replaceAll("\n", "\r\n")}`);
  assert.equal([await run("bad.jinja"), read("bad.jinja")], [1, "{{ 1 + }}"]);
  assert.match((await built(["format", "c.json"], { cwd })).stderr, /not a template file.*chatc save/);
});

test.run();
