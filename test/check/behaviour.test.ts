import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { check } from "../../authoring/check/index.ts";
import { compile } from "../../chat/index.ts";
import { loadTokenizer } from "../../inference/index.ts";
import { chatc } from "../cli/chatc.ts";
import { fixture, variant } from "../inference/support.ts";
import { folderWith } from "../support/hub.ts";
import { corpus, corpusTest } from "../support/needs.ts";

const GOOD = String.raw`{%- for m in messages %}
  {{- '<|turn|>' + m.role + '\n' }}
  {%- if m.role == 'assistant' %}
    {%- generation %}
    {{- m.content or '' }}
    {%- for c in m.tool_calls or [] %}
      {{- '<call>{"name": "' + c.function.name + '", "arguments": ' + (c.function.arguments if c.function.arguments is string else c.function.arguments | tojson) + '}</call>' }}
    {%- endfor %}
    {{- '<|end|>' }}
    {%- endgeneration %}
  {%- elif m.role in ['system', 'user', 'tool'] %}
    {{- m.content + '<|end|>' }}
  {%- endif %}
{%- endfor %}
{%- if add_generation_prompt %}{{ '<|turn|>assistant\n' }}{% endif %}`;
const tokenizer = await loadTokenizer(fixture("smollm2"));
const placesIn = (source, options = {}) =>
  check(source, { tokenizer, ...options }).findings.map(({ rule, line }) => `${rule} ${line}`);

test("a sound template is clean, as text or compiled", () => {
  assert.equal([placesIn(GOOD), placesIn(compile(GOOD))], [[], []]);
  assert.equal(placesIn("{{ 1 + }}"), ["syntax 1"]);
});

for (const [from, to, ...expected] of [
  ["m.content or ''", "m.cotnent or ''", "drops-content 3", "near-miss 5"],
  ["'user', 'tool'", "'user', 'tools'", "drops-content 6", "near-miss 11"],
  ["c.function.arguments |", "c.function.argumnets |", "near-miss 7", "crashes 7"],
  ["c.function.name", "c.name", "crashes 7"],
  ["m.content or ''", "m.content | default(none)", "null-content 5"],
  ["m.content or ''", "m.content + ''", "crashes 5"],
  ["m.tool_calls or []", "(m.tool_calls or [])[-1:]", "drops-content 6"],
  ["assistant\\n' }}{% endif", "assistant' }}{% endif", "prompt-mismatch 15"],
  ["    {{- '<|end|>' }}\n", "", "end-token 3"],
  ["{{- '<|end|>' }}", "{{- '<|pad|>' }}", "end-token 9"],
  ["{{- '<|end|>' }}", "{{- eos_tokn }}", "end-token 3", "near-miss 9"],
  ["{{- '<|end|>' }}\n    {%- endgeneration %}", "{%- endgeneration %}\n{{- '<|end|>' }}", "end-token 10"],
  ["m.content + '<|end|>'", "m.content + '<|stop|>'", "unknown-token 12"],
  ['\'", "arguments', "', \"arguments", "unreadable-call 7"],
  ["{%- endfor %}\n{%- if", "{%- set seen = true %}{%- endfor %}{{ '!' if seen }}\n{%- if", "loop-scope 14"],
]) {
  test(`${to.trim() || "no end"} is found, with a small request`, () => {
    assert.ok(GOOD.includes(from));
    const source = GOOD.replace(from, () => to);
    assert.equal(placesIn(source).toSorted(), expected.toSorted());
    for (const { request } of check(source, { tokenizer }).findings) assert.ok(request.messages.length <= 3);
  });
}

test("an end token that only generation_config.json lists counts", async () => {
  const other = await loadTokenizer(variant("smollm2", { "generation_config.json": { eos_token_id: [2, 0] } }));
  assert.equal(placesIn(GOOD.replace("{{- '<|end|>' }}", "{{- '<|pad|>' }}"), { tokenizer: other }), []);
});

test("what a template refuses in its own words, or sets for one turn on purpose, is no fault", () => {
  const refusing = GOOD.replace(
    "{%- generation %}",
    "{{- raise_exception('One call') if m.tool_calls and m.tool_calls[1] }}{%- generation %}",
  );
  const shadowing = `{%- set mark = '' %}${GOOD.replace("{{- m.content + ", "{%- if loop.first %}{% set mark = '#' %}{% endif %}{{- mark + m.content + ")}`;
  assert.equal([placesIn(refusing), placesIn(shadowing)], [[], []]);
});

test("a rule is turned off by name, for a line or for the file", () => {
  const source = GOOD.replace("m.content + '<|end|>' }}", "m.content + '<|stop|>' }}#");
  const withComment = (comment) => placesIn(source.replace("#", comment));
  assert.equal(withComment("{#- chatc-ignore unknown-token #}"), []);
  assert.equal(withComment("{#- chatc-ignore near-miss #}"), ["unknown-token 12"]);
  assert.equal(withComment("\n{#- chatc-ignore unknown-token #}"), ["unknown-token 12"]);
  assert.equal(withComment("\n{#- chatc-ignore-file near-miss, unknown-token -#}"), []);
  assert.equal(
    placesIn(source.replace("#", "").replace("    {{- m.content +", "{#- chatc-ignore #}\n{{- m.content +")),
    [],
  );
  assert.equal(placesIn(source.replace("#", ""), { ignore: ["unknown-token"] }), []);
  assert.throws(() => check(source, { ignore: ["near-mis"] }), /No rule is named "near-mis". Did you mean "near-miss"/);
});

test("--requests reads a dataset's shapes, and reports its failures and the branches that it misses", async () => {
  const rows = [
    { conversations: [{ from: "human", value: "Hi" }] },
    ...Array(2).fill({ messages: [{ role: "user", content: 7 }] }),
  ];
  const cwd = folderWith({
    "t.jinja": GOOD,
    "rows.jsonl": `\ufeff${rows.map((row) => JSON.stringify(row)).join("\r\n")}`,
    "bad.jsonl": "{}",
  });
  const { stdout } = await chatc(["check", "t.jinja", "--requests", "rows.jsonl", "--tokenizer", fixture("smollm2")], {
    cwd,
  });
  assert.match(stdout, /t\.jinja:3:10: note: No request reaches the branch where `m\.role == 'assistant'` is true/);
  assert.match(stdout, /t\.jinja:12:\d+: \w+: Request 2 \(and 1 more\) fails.*\n {2}request, with \{"messages"/);
  assert.is(stdout.match(/No request reaches/g).length, 2);
  assert.match(
    (await chatc(["check", "t.jinja", "--requests", "bad.jsonl"], { cwd })).stderr,
    /bad\.jsonl, line 1: The row has no "messages"/,
  );
});

corpusTest("each of the corpus's mistakes is caught, and good.jinja is clean", async () => {
  const folder = join(corpus, "faults/mistakes");
  const smollm2 = await loadTokenizer(join(corpus, "tokenizers/smollm2"), { template: compile("") });
  const isClean = (name) =>
    check(readFileSync(join(folder, name), "utf8"), { tokenizer: smollm2 }).findings.every(
      ({ request, severity }) => !request || severity === "note",
    );
  // transformers drops a null content, so printing it as it stands is no mistake.
  const clean = ["good.jinja", "null_content.jinja"];
  assert.equal([readdirSync(folder).length, readdirSync(folder).filter(isClean)], [14, clean]);
  // It takes arguments only as transformers documents them.
  const { findings } = check(readFileSync(join(folder, "good.jinja"), "utf8"), { tokenizer: smollm2 });
  assert.equal(
    findings.map(({ severity, rule }) => `${severity} ${rule}`),
    ["note double-encoding"],
  );
});

test.run();
