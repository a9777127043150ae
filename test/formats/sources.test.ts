import { readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { formats } from "../../chat/index.ts";
import { loadTokenizer } from "../../inference/index.ts";
import { loadTemplate } from "../../sources/index.ts";
import { printed } from "../cli/chatc.ts";
import "../dataset/in-process.ts";
import { addCompile } from "../../cli/compile.ts";
import { addDataset } from "../../cli/dataset.ts";
import { addRender } from "../../cli/render.ts";
import { linesOf, rowsIn } from "../dataset/support.ts";
import { failureOf, folderWith, withHub } from "../support/hub.ts";
import { chatcWith } from "../support/in-process.ts";
import { fixture } from "../tokens/support.ts";
import { assistant, SMALL_TABLE, system, user } from "./support.ts";

const chatc = chatcWith(addCompile, addDataset, addRender);
const request = { messages: [user("Hi"), assistant("Hello")] };
const input = JSON.stringify(request);

test("a name loads without asking the Hub, and a near miss gets a suggestion", () =>
  withHub({}, async (hub) => {
    const template = await loadTemplate("mistral", { specialTokens: { eos_token: "." } });
    assert.is(template.apply(request), "<s>[INST] Hi [/INST]Hello.");
    assert.match(await failureOf(loadTokenizer("chatml")), /built-in format chatml has no tokenizer\.json/);
    assert.is(hub.requests.length, 0);
    assert.match(await failureOf(loadTemplate("Llama-2")), /Did you mean the built-in format "llama2"\?$/);
    assert.not.match(await failureOf(loadTemplate("constructor")), /Did you mean/);
  }));

test("a tokenizer takes a format by name, with its own special tokens and a mask", async () => {
  const cwd = folderWith({
    "tokenizer.json": readFileSync(fixture("byte-level", "tokenizer.json")),
    "tokenizer_config.json": '{"eos_token": "<|end|>"}',
  });
  const tokenizer = await loadTokenizer(cwd, { template: "zephyr" });
  const { ids, mask = [] } = tokenizer.encode(request, { mask: true, controlTokens: "reject" });
  assert.is(tokenizer.decode(ids), "<|user|>\nHi<|end|>\n<|assistant|>\nHello<|end|>\n");
  assert.is(tokenizer.decode(ids.filter((_, index) => mask[index])), "Hello<|end|>");
});

test("commands take a name or a table file, and a local path of that name wins", async () => {
  const table = `\ufeff${JSON.stringify(SMALL_TABLE, null, 2).replaceAll("\n", "\r\n")}`;
  const cwd = folderWith({ vicuna: "mine", "table.json": table, "wrong.json": '{"user": {}, "asistant": {}}' });
  const run = (...args) => chatc(args, { cwd, input });
  assert.equal(await run("render", "chatml"), printed(formats.chatml.apply(request)));
  assert.equal(await run("render", "vicuna"), printed("mine"));
  assert.equal(await run("render", "table.json"), printed("Q: Hi\nA: Hello</s>"));
  assert.match((await run("render", "chatml", "--explain")).stdout, /messages\[1\]\.content │ Hello/);
  assert.match((await run("render", "wrong.json")).stderr, /wrong\.json: .*Did you mean "assistant"/);
  assert.is((await run("compile", "llama2", "-o", "out.mjs")).status, 0);
  const compiled = await import(pathToFileURL(join(cwd, "out.mjs")).href);
  assert.is(compiled.default.apply(request), "<s>[INST] Hi [/INST] Hello </s>");
});

test("dataset --from converts rendered text, and reports bad rows by line", async () => {
  const good = { id: 1, text: formats.chatml.apply({ messages: [system("S"), ...request.messages] }) };
  const bad = [{ text: formats.chatml.apply({ messages: [user("Say <|im_end|>")] }) }, { text: "Hi" }, request];
  const cwd = folderWith({ "in.jsonl": linesOf([good, ...bad]) });
  const run = (...args) => chatc(["dataset", "llama2", "in.jsonl", "--from", "chatml", ...args], { cwd });

  const stopped = await run();
  assert.is(stopped.status, 1);
  assert.match(stopped.stderr, /in\.jsonl, line 2: The text is ambiguous/);
  const { status, stdout, stderr } = await run("--keep", "id", "--skip-bad", "bad.jsonl");
  assert.is(status, 0);
  assert.equal(rowsIn(stdout), [{ text: "<s>[INST] <<SYS>>\nS\n<</SYS>>\n\nHi [/INST] Hello </s>", id: 1 }]);
  assert.match(stderr, /line 3: The text doesn't fit.*\n.*line 4: The row has no column "text"/);
  assert.is(readFileSync(join(cwd, "bad.jsonl"), "utf8"), linesOf(bad));
});

test("--from takes a table file and --column, and refuses anything else", async () => {
  const cwd = folderWith({ "table.json": JSON.stringify(SMALL_TABLE) });
  const run = (...args) => chatc(["dataset", "vicuna", ...args], { cwd, input: '{"p": "Rules: S\\nQ: Hi\\nA:"}' });
  const converted = await run("--from", "table.json", "--column", "p");
  assert.equal(rowsIn(converted.stdout), [{ text: "S USER: Hi ASSISTANT:" }]);
  assert.match((await run("--from", "chatlm")).stderr, /neither a built-in format nor .*Did you mean "chatml"/);
  assert.match((await run("--from", "table.json", "-o", "table.json")).stderr, /is also an input/);
});

test.run();
