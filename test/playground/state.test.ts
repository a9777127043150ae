// The playground's links, its undoing, and what it takes from dropped files.
import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { linkTo, readLink } from "../../playground/page/link.ts";
import { DEFAULT_STATE } from "../../playground/page/state.ts";
import { Store } from "../../playground/page/store.ts";
import { loadSource } from "../../playground/worker/sources.ts";
import { fixture } from "../inference/support.ts";
import { failureOf } from "../support/hub.ts";

const drop = (files) =>
  loadSource({ source: Object.entries(files).map(([name, bytes]) => picked(name, bytes)) }, true, undefined);
const picked = (name, bytes) => Object.assign(new File([bytes], name), { webkitRelativePath: "" });

test("a link that names the served model by its path finds it by its label", async () => {
  const source = { label: "tiny", url: "/source/", argument: "/models/tiny" };
  const link = linkTo({ ...DEFAULT_STATE, tokenizer: source.argument, model: source.argument });
  assert.equal(await readLink(link, { source }), { ...DEFAULT_STATE, tokenizer: "tiny", model: "tiny" });
});

test("no link is made that would not open", () => {
  for (const template of ["a".repeat(9e6), randomBytes(1.6e6).toString("base64")])
    assert.throws(() => linkTo({ ...DEFAULT_STATE, template }), /too much for a link/);
});

test("what Undo takes away outlasts a new step, and a step that changes nothing is none", () => {
  const store = new Store({ ...DEFAULT_STATE, template: "first" });
  store.replace("nothing", { template: "first", specialTokens: {}, tab: "Chat" });
  assert.is(store.done.length, 0);
  store.replace("a load", { template: "loaded" });
  store.update({ template: "typed", request: "typed too" });
  store.undo();
  assert.equal([store.state.template, store.state.request], ["first", "typed too"]);
  store.replace("another load", { template: "other" });
  store.redo();
  assert.is(store.state.template, "typed");
});

test("dropped templates are known by their name or their text, and several are all kept", async () => {
  assert.equal((await drop({ "t.txt": "{{ messages }}" })).templates, { "t.txt": "{{ messages }}" });
  assert.equal((await drop({ "a.J2": "a", "chat_template.jinja": "b", "notes.txt": "c" })).templates, {
    a: "a",
    default: "b",
  });
  const tokenizer = readFileSync(fixture("smollm2", "tokenizer.json"));
  const both = await drop({ "tokenizer.json": tokenizer, "mine.jinja": "\ufeffmine" });
  assert.equal([both.templates, Boolean(both.parts)], [{ mine: "mine" }, true]);
  const beside = await drop({ "README.md": "", "chat_template (1).json": '{"chat_template": "a"}' });
  assert.equal(beside.templates, { default: "a" });
  assert.equal((await drop({ "special_tokens_map.json": '{"bos_token": "<b>"}' })).specialTokens, { bos_token: "<b>" });
});

test("each refusal names the file, the cause and what was expected", async () => {
  for (const [files, cause] of [
    [{ "README.md": "{% for m in messages %}" }, "No template is in README.md"],
    [{ "cat.png": new Uint8Array([137, 80]), "a.py": "" }, "No template is in cat.png, a.py"],
    [{ "package.json": "{}" }, "package.json has no chat_template"],
    [{ "a.json": "{}", "b.json": "{}" }, "No template is in a.json, b.json"],
    [{ "request.json": '{"messages": [,]}' }, "request.json:1"],
    [{ "wide.jinja": Buffer.from("a", "utf16le") }, "wide.jinja is not UTF-8"],
    [{ "model.gguf": "text" }, "model.gguf"],
    [{ "tokenizer.json": "{}" }, "tokenizer.json"],
  ] as const) {
    const message = await failureOf(drop(files));
    assert.match(message, cause);
    assert.match(message, /\nExpected a Jinja template/);
    assert.not.match(message, "picked");
  }
});

test.run();
