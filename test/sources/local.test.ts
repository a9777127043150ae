import { truncateSync } from "node:fs";
import { join } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { type LoadOptions, loadDefinition } from "../../sources/definition.ts";
import { type Files, failureOf, folderWith } from "../support/hub.ts";
import { ggufWith } from "./gguf-file.ts";

const json = JSON.stringify;
const load = (files: Files, path = "", options?: LoadOptions) => loadDefinition(join(folderWith(files), path), options);

async function templates(...source: Parameters<typeof load>): Promise<Record<string, string>> {
  return Object.fromEntries((await load(...source)).sources.map(({ name, source }) => [name, source]));
}

const config = { "tokenizer_config.json": json({ chat_template: "config" }) };
const processor = { "chat_template.json": json({ chat_template: "processor" }) };
const file = { "chat_template.jinja": "file" };
const named = { "additional_chat_templates/tool_use.jinja": "tools" };

test("the first place with a template gives them all", async () => {
  assert.equal(await templates({ ...file, ...config, ...processor }), { default: "file" });
  assert.equal(await templates({ ...file, ...named, ...config }), { default: "file", tool_use: "tools" });
  assert.equal(await templates({ ...named, ...config }), { tool_use: "tools" });
  assert.equal(await templates({ ...config, ...processor }), { default: "config" });
  assert.equal(await templates({ "tokenizer_config.json": "{}", ...processor }), { default: "processor" });
  assert.equal(await templates({ ...processor, "m.gguf": gguf }), { default: "processor" });
});

test("a config may list named templates, and `name` picks one", async () => {
  const list = [
    { name: "default", template: "a" },
    { name: "rag", template: "b" },
  ];
  const files = { "c.json": json({ chat_template: list }) };
  assert.equal(await templates(files, "c.json"), { default: "a", rag: "b" });
  assert.equal(await templates(files, "c.json", { name: "rag" }), { rag: "b" });
  assert.match(await failureOf(load(files, "c.json", { name: "x" })), /no template named "x". It has: default, rag$/);
});

test("special tokens are strings or objects, under any name, and options win", async () => {
  const tokens = {
    bos_token: { __type: "AddedToken", content: "<s>" },
    eos_token: "</s>",
    pad_token: null,
    add_bos_token: true,
    image_token: "<image>",
    extra_special_tokens: { audio_token: "<audio>" },
  };
  const files = { ...file, "tokenizer_config.json": json(tokens) };
  assert.equal((await load(files, "", { specialTokens: { eos_token: "<end>" } })).specialTokens, {
    bos_token: "<s>",
    eos_token: "<end>",
    image_token: "<image>",
    audio_token: "<audio>",
  });
});

test("special_tokens_map.json wins, but only over a config without added_tokens_decoder", async () => {
  const own = { bos_token: "<a>", eos_token: "<b>", pad_token: "<c>" };
  const files = { ...file, "special_tokens_map.json": json({ eos_token: { content: "<map>" }, pad_token: null }) };
  const tokensWith = async (value: object) =>
    (await load({ ...files, "tokenizer_config.json": json(value) })).specialTokens;
  assert.equal(await tokensWith(own), { bos_token: "<a>", eos_token: "<map>" });
  assert.equal(await tokensWith({ ...own, added_tokens_decoder: {} }), own);
});

test("model_specific_special_tokens counts only in a config that names no token of its own", async () => {
  const base = { chat_template: "", model_specific_special_tokens: { audio_token: "<audio>" } };
  const tokensWith = async (more: object) =>
    (await load({ "c.json": json({ ...base, ...more }) }, "c.json")).specialTokens;
  assert.equal(await tokensWith({}), { audio_token: "<audio>" });
  assert.equal(await tokensWith({ image_token: "<image>" }), { image_token: "<image>" });
});

test("a byte-order mark is dropped, and other encodings are refused", async () => {
  assert.equal(await templates({ "t.jinja": "\ufeffé" }, "t.jinja"), { default: "é" });
  assert.equal(await templates({ "c.json": '\ufeff{"chat_template":\r\n"x"}' }, "c.json"), { default: "x" });
  for (const bytes of [Buffer.from("é", "latin1"), Buffer.from("\ufeffhi", "utf16le"), Buffer.from("hi", "utf16le")]) {
    assert.match(await failureOf(load({ "t.jinja": bytes }, "t.jinja")), /t.jinja is not UTF-8 text/);
  }
});

test("a bad source is named with its fault", async () => {
  const failure = (text: string) => failureOf(load({ "c.json": text }, "c.json"));
  assert.match(await failure('{\n  "chat_template": x}'), /c\.json:2:20: /);
  assert.match(await failure("[]"), /c.json must hold a JSON object/);
  assert.match(await failure("{}"), /c.json has no chat_template/);
  assert.match(await failure('{"chat_template": [null]}'), /chat_template must be a string, or a list/);
  assert.match(await failureOf(load({})), /has no chat template in chat_template.jinja/);
  assert.match(await failureOf(load({ "t.jinja": "" })), /To use t.jinja, give that file's path/);
  assert.match(await failure("version https://git-lfs.github.com/spec/v1\n"), /Git LFS pointer/);
});

test("weights given by mistake are refused unread", async () => {
  const path = join(folderWith({ "model.safetensors": "" }), "model.safetensors");
  truncateSync(path, 65e6);
  assert.match(await failureOf(loadDefinition(path)), /is over 64 MB/);
});

const gguf = ggufWith({
  "tokenizer.ggml.tokens": ["<unk>", "<s>", "</s>"],
  "tokenizer.ggml.unknown_token_id": 0,
  "tokenizer.ggml.eos_token_id": 2,
  "tokenizer.chat_templates": ["tool_use"],
  "tokenizer.chat_template.tool_use": "tools",
  "tokenizer.chat_template": "plain é",
});

test("a GGUF file gives its templates and special tokens", async () => {
  assert.equal(await templates({ "m.gguf": gguf }, "m.gguf"), { default: "plain é", tool_use: "tools" });
  assert.equal((await load({ "m.gguf": gguf }, "m.gguf")).specialTokens, { unk_token: "<unk>", eos_token: "</s>" });
});

test("a folder's only GGUF model is used, and a choice is left to the user", async () => {
  const split = { "m-00001-of-00002.gguf": gguf, "m-00002-of-00002.gguf": "", "a-mmproj.gguf": "" };
  assert.is((await templates(split)).default, "plain é");
  assert.match(await failureOf(load({ "a.gguf": gguf, "b.gguf": gguf })), /one GGUF file. .* has: a.gguf, b.gguf$/);
});

test("a GGUF file that is cut short, is something else or has no template is refused", async () => {
  const failure = (bytes: Buffer | string) => failureOf(load({ "m.gguf": bytes }, "m.gguf"));
  for (const end of [30, 100, -3]) assert.match(await failure(gguf.subarray(0, end)), /m.gguf: the file is cut short/);
  assert.match(await failure("<html>"), /m.gguf: not a valid gguf file/);
  assert.match(await failure(ggufWith({ "general.name": "base" })), /m.gguf has no chat template/);
});

test.run();
