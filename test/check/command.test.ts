import { chmodSync, lstatSync, readdirSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { addCheck } from "../../cli/check.ts";
import { chatc as built } from "../cli/chatc.ts";
import { recorded } from "../inference/support.ts";
import { folderWith } from "../support/hub.ts";
import { chatcWith } from "../support/in-process.ts";
import { CHATML } from "./checked.ts";

const chatc = chatcWith(addCheck);
const PYTHONIC = CHATML.replace("m.content", "m.content.strip()");
const PORTABLE = CHATML.replace("m.content", "(m.content + '') | trim");
const check = (files, ...args) => chatc(["check", ...args], { cwd: folderWith(files) });

const FACTS = `t.jinja:1:1: note: Reads add_generation_prompt, messages
t.jinja:1:1: note: Supports system role. Not: tools, tool calls, documents, images, reasoning
`;
const STRIPS = "{{ ' a'.strip() -}}\n".repeat(4);

test("findings are lines, repeats are folded, and warnings alone exit 0", async () => {
  assert.equal(await check({ "t.jinja": STRIPS + CHATML }, "t.jinja", "--portability"), {
    status: 0,
    stdout: `t.jinja:1:8: warning: .strip() fails in plain MiniJinja. Portable: text | trim (3 more, on lines 2, 3, 4)\n${FACTS}`,
    stderr: "0 errors, 4 warnings; --fix can rewrite 4 places\n",
  });
});

test("the worst come first, and portability is one note unless it is asked for", async () => {
  const source = `${STRIPS}${CHATML.replace("<|im_end|>", "")}\n{{- messages | tojsn if False }}`;
  const { stdout, stderr } = await check({ "t.jinja": source }, "t.jinja");
  assert.equal(stdout.match(/^t.jinja:\d+|(?<=: )(?:error|warning|note)\b|\d places.*/gm), [
    ...["t.jinja:6", "error", "t.jinja:1", "warning", "t.jinja:1", "note"],
    "5 places use Python's methods or spellings, which other engines may lack. --portability lists them",
    ...["t.jinja:1", "note", "t.jinja:1", "note"],
  ]);
  assert.is(stderr, "1 error, 1 warning; --fix can rewrite 5 places\n");
});

test("all of a model's templates are checked, and a syntax error is JSON too", async () => {
  const files = { "m/chat_template.jinja": CHATML, "m/additional_chat_templates/rag.jinja": "a\n{{ 1 + }}" };
  const { status, stdout } = await check(files, "m", "--json");
  const { templates, findings } = JSON.parse(stdout);
  assert.equal([status, templates.map(({ name }) => name)], [1, ["default", "rag"]]);
  const message = 'Expected an expression, but found "}}"';
  const file = "m/additional_chat_templates/rag.jinja";
  assert.equal(findings, [{ file, line: 2, column: 8, severity: "error", rule: "syntax", message, fixable: false }]);
  assert.is((await check(files, "m", "--name", "default")).status, 0);
});

test("a tokenizer that adds the BOS token too is noted", async () => {
  const config = (more) => JSON.stringify({ chat_template: `{{ bos_token }}${CHATML}`, bos_token: "<b>", ...more });
  const single = [{ SpecialToken: { id: "<b>" } }, { Sequence: { id: "A" } }];
  const processors = [{ type: "TemplateProcessing", single, special_tokens: { "<b>": { ids: [0] } } }];
  const post_processor = { type: "Sequence", processors };
  const results = await Promise.all([
    check({ "tokenizer_config.json": config({ add_bos_token: true }) }, "tokenizer_config.json"),
    check(
      {
        "tokenizer_config.json": config({}),
        "tokenizer.json": JSON.stringify({ ...recorded("smollm2", "tokenizer.json"), post_processor }),
      },
      ".",
    ),
    check({ "tokenizer_config.json": config({}) }, "."),
  ]);
  assert.equal(
    results.map(({ stdout }) => stdout.includes("add_special_tokens=False")),
    [true, true, false],
  );
});

test("--fix keeps a file's mark, line endings, mode and link", async () => {
  const saved = (source) => `\ufeff{# é #}\r\n{# b #}\n${source}\r\n`;
  const cwd = folderWith({ "real.jinja": saved(PYTHONIC) });
  chmodSync(join(cwd, "real.jinja"), 0o640);
  symlinkSync("real.jinja", join(cwd, "t.jinja"));
  const { status, stdout, stderr } = await built(["check", "t.jinja", "--fix", "--json"], { cwd });
  assert.equal([status, JSON.parse(stdout).findings], [0, []]);
  assert.match(stderr, /^t.jinja: made 1 rewrite; \d+ sample requests render as before\n$/);
  assert.is(readFileSync(join(cwd, "real.jinja"), "utf8"), saved(PORTABLE));
  assert.is(statSync(join(cwd, "real.jinja")).mode & 0o777, 0o640);
  assert.ok(lstatSync(join(cwd, "t.jinja")).isSymbolicLink());
  assert.equal(readdirSync(cwd).sort(), ["real.jinja", "t.jinja"]);
});

test("--fix says so when it can't rewrite the source, and leaves it alone", async () => {
  const blob = `blobs/${"a".repeat(40)}`;
  const files = {
    "tokenizer_config.json": JSON.stringify({ chat_template: PYTHONIC }),
    [blob]: PYTHONIC,
    "bad.jinja": `${PYTHONIC}{%`,
  };
  const cwd = folderWith(files);
  symlinkSync(blob, join(cwd, "cached.jinja"));
  for (const [source, reason] of [
    ["tokenizer_config.json", /not a template file on this disk.*chatc save/],
    ["cached.jinja", /in the Hub's cache/],
    ["bad.jinja", /left as it was: it has errors/],
  ]) {
    const { status, stderr } = await chatc(["check", source, "--fix"], { cwd });
    assert.is(status, 1);
    assert.match(stderr, reason);
  }
  for (const [name, text] of Object.entries(files)) assert.is(readFileSync(join(cwd, name), "utf8"), text);
});

test.run();
