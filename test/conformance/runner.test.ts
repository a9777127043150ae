import { spawnSync } from "node:child_process";
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { conformanceCommand } from "../../conformance/command.ts";
import { OWN_CASES, readTemplate, templateNames } from "../../conformance/corpus.ts";
import { describeDifference, visible } from "../../conformance/difference.ts";
import { runCommand } from "../../conformance/options.ts";
import { agrees } from "../../conformance/outcome.ts";
import { hasReference, PYTHON, PYTHON_NEEDED, REFERENCE_SCRIPT } from "../../conformance/python.ts";
import { runNode } from "../cli/chatc.ts";
import { inProcess } from "../support/in-process.ts";
import { root, testIf } from "../support/needs.ts";

const pythonTest = testIf(hasReference(), PYTHON_NEEDED);
const scratch = mkdtempSync(join(tmpdir(), "chatc-conformance-"));
test.after(() => rmSync(scratch, { recursive: true }));

function folderWith(files) {
  const folder = mkdtempSync(join(scratch, "folder-"));
  for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text);
  return folder;
}

const run = inProcess(() => runCommand(conformanceCommand()));
const conformance = (...args) => run(args);

const line = (id, template, expected) => `${JSON.stringify({ id, template, variables: {}, expected })}\n`;

test("whitespace and invisible characters are given a shape", () => {
  assert.is(visible("a b\t\r\n\u00a0\ufeff·"), "a·b→␍↵\\u{a0}\\u{feff}\\u{b7}");
});

test("the caret counts code points, and finds a text that only ends early", () => {
  assert.equal(describeDifference({ text: "😀a\n" }, { text: "😀a" }), [
    "Python: 😀a↵",
    "chatc:  😀a",
    "          ^ character 3",
  ]);
});

test("errors agree only as the corpus defines", () => {
  const raised = { error: "raised", message: "No." };
  assert.ok(agrees(raised, raised));
  assert.ok(agrees({ error: "failed" }, { error: "syntax" }));
  assert.not(agrees(raised, { error: "raised", message: "No" }));
  assert.not(agrees(raised, { error: "runtime", message: "No." }));
  assert.not(agrees({ error: "failed" }, { error: "crash" }));
  assert.not(agrees({ error: "failed" }, { text: "" }));
  assert.not(agrees({ text: "" }, { error: "runtime" }));
});

test("a miss is shown once for all back ends, and fails the run", async () => {
  const cases = line("right", "{{ 1 + 1 }}", { text: "2" }) + line("wrong", "a {{ 'b' }}", { text: "a\nb" });
  const { status, stdout } = await conformance(folderWith({ "language.jsonl": cases }));
  assert.match(stdout, "[javascript, closures, module] language/wrong\n  Python: a↵b\n  chatc:  a·b\n           ^");
  assert.match(stdout, "module     1 of 2 match");
  assert.is(status, 1);
});

test("a corpus saved with a byte-order mark and CRLF reads the same", async () => {
  const cases = `\ufeff${line("sum", "{{ 1 + 1 }}", { text: "2" }).replace("\n", "\r\n\r\n")}`;
  const args = [folderWith({ "language.jsonl": cases }), "--backend", "closures"];
  const { status, stdout } = await runNode(["--import", "tsx", "conformance/main.ts", ...args], { cwd: root });
  assert.equal([status, stdout], [0, "closures   1 of 1 match\n"]);
});

test("a corpus that proves nothing is refused", async () => {
  for (const [cases, reason] of [
    ["", /holds no cases/],
    [line("new", "x", undefined), /language\/new has no recorded outcome/],
    [`${line("a", "x", { text: "x" })}{"id": \n`, /language\.jsonl, case on line 2/],
  ]) {
    const { status, stderr } = await conformance(folderWith({ "language.jsonl": cases }));
    assert.match(stderr, reason);
    assert.is(status, 1);
  }
  assert.is((await conformance("--backend", "nope")).status, 2);
});

pythonTest("the recorded outcomes are what Python gives", () => {
  const copy = join(scratch, "cases");
  cpSync(OWN_CASES, copy, { recursive: true });
  rmSync(join(copy, "expected"), { recursive: true });
  assert.is(spawnSync(PYTHON, [REFERENCE_SCRIPT, "record", copy]).status, 0);
  // The wording of Python's own errors changes with its version.
  const read = (folder, file) =>
    readFileSync(join(folder, file), "utf8").replace(/("(?:failed|syntax)"),\s"message": "(?:[^"\\]|\\.)*"/g, "$1");
  const files = ["language.jsonl", "reports.jsonl", ...templateNames(OWN_CASES).map((name) => `expected/${name}.json`)];
  for (const file of files) assert.fixture(read(copy, file), read(OWN_CASES, file), file);
});

pythonTest("a model folder is compared with live Python", async () => {
  const config = {
    tokenizer_class: "PreTrainedTokenizerFast",
    bos_token: "<go>",
    eos_token: { content: "<stop>", __type: "AddedToken" },
  };
  const folder = folderWith({
    "tokenizer_config.json": JSON.stringify(config),
    "tokenizer.json": JSON.stringify({
      version: "1.0",
      added_tokens: [],
      model: { type: "BPE", vocab: {}, merges: [] },
    }),
    "chat_template.jinja": readTemplate(OWN_CASES, "alternating"),
  });
  const { status, stdout, stderr } = await conformance(folder);
  assert.match(stdout, /^module +(\d\d) of \1 match$/m, stderr);
  assert.is(status, 0, stdout);
});

test.run();
