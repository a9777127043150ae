// Templates that print the right text under a wrong mask.
import { test } from "uvu";
import * as assert from "uvu/assert";
import { check } from "../../authoring/check/index.ts";
import { diff } from "../../authoring/diff/diff.ts";
import { describeDifference } from "../../cli/diff-report.ts";
import { definitionOf, readTemplate, templateNames } from "../../conformance/corpus.ts";
import { corpus, corpusTest } from "../support/needs.ts";
import { CHATML, places } from "./checked.ts";

/** Each digit is a place where a tag may be put. */
const PLAN = String.raw`{%- for m in messages %}
  {%- if m.role == 'assistant' %}
    1{{- '<|turn|>assistant\n' }}
    2{{- m.content or '' }}3
    {%- for c in m.tool_calls or [] %}
      {{- '<call>{"name": "' + c.function.name + '", "arguments": ' + (c.function.arguments if c.function.arguments is string else c.function.arguments | tojson) + '}</call>' }}
    {%- endfor %}
    4{{- '<|end|>' }}5{{ '\n' }}6
  {%- elif m.role == 'tool' %}
    {{- '<|turn|>tool\n' }}7{{ m.content }}8{{ '<|end|>\n' }}
  {%- else %}
    {{- '<|turn|>' + m.role + '\n' }}9{{ m.content }}0{{ '<|end|>\n' }}
  {%- endif %}
{%- endfor %}
{%- if add_generation_prompt %}{{ '<|turn|>assistant\n' }}{% endif %}`;
/** Blocks open and close in turn at the places named. */
const tagged = (at) =>
  PLAN.replace(/\d/g, (digit) => (at.includes(digit) ? `{%- ${at.indexOf(digit) % 2 ? "end" : ""}generation %}` : ""));
const causesOf = (a, b) => diff(definitionOf("a", a), definitionOf("b", b)).causes;
const GOOD = tagged("25");

test("a right mask has no finding, in one block or two, with the newline or without", () => {
  for (const at of ["25", "26", ""]) assert.equal(check(tagged(at)).findings, []);
  assert.equal(causesOf(GOOD, tagged("")), []);
});

for (const [at, rule, line, words, changed] of [
  ["15", "mask", 3, "is inside {% generation %}, so a model is trained to write the header", "<|turn|>assistant"],
  ["2345", "mask", 6, "doesn't learn to call tools", "<call>"],
  ["35", "mask", 2, "doesn't learn to write it", "H"],
  ["24", "end-token", 8, "doesn't learn to stop", "<|end|>"],
  ["2578", "mask", 9, "to make up the results of tools", "3 °C"],
  ["2590", "mask", 1, "to write what it is given", "H"],
]) {
  test(`tags at ${at} are found by check and by diff`, () => {
    const { findings } = check(tagged(at));
    assert.equal(
      findings.map((one) => [one.rule, one.line]),
      [[rule, line]],
    );
    assert.match(findings[0].message, words);
    assert.ok(findings[0].request.messages.length <= 3);
    for (const other of [GOOD, tagged("")]) {
      const [{ a, b, maskChanges }] = causesOf(other, tagged(at));
      assert.is(a.text, b.text);
      assert.match(maskChanges.find((run) => run.in !== "both").text, changed);
    }
  });
}

test("diff shows a mask's change once, also beside a change of the prompt", () => {
  const difference = diff(definitionOf("a", GOOD), definitionOf("b", tagged("15")));
  assert.equal(describeDifference(difference, ["a", "b"]).split("\n").slice(4), [
    String.raw`   Both: <|turn|>user\nHi<|end|>\n<|turn|>assistant\nHello<|end|>\n`,
    "   A trains: Hello<|end|>",
    String.raw`   B trains: {+<|turn|>assistant\n+}Hello<|end|>`,
    "",
  ]);
  const hasMaskChange = (source) => causesOf(GOOD, source).some(({ maskChanges }) => maskChanges);
  assert.equal([`Note${tagged("15")}`, GOOD.replace("<call>", "<use>")].map(hasMaskChange), [true, false]);
});

test("without a tokenizer, turns that are opened and never closed have no end token", () => {
  assert.equal(places(CHATML.replace("<|im_end|>", "")), ["1:1 warning end-token"]);
  // Where each role has a token of its own, the next one ends a turn.
  const roles = "{% for m in messages %}<|{{ m.role }}|>{{ m.content }}{% endfor %}";
  assert.equal(places(roles, "end-token"), []);
});

corpusTest("of other people's tagged templates, only those that train their header have a wrong mask", () => {
  const wrong = templateNames(corpus).flatMap((name) => {
    const source = readTemplate(corpus, name);
    const findings = source.includes("endgeneration") ? check(source).findings : [];
    return findings.flatMap(({ rule, message }) => (rule === "mask" ? [[name, /the header/.test(message)]] : []));
  });
  const names = `deepseek-v3-trl-training gpt-oss-trl-training laguna-v2 laguna-v8 poolside-laguna-s-2.1
    poolside-laguna-xs-2.1 smollm3-3b`.split(/\s+/);
  assert.equal(
    wrong,
    names.map((name) => [name, true]),
  );
});

test.run();
