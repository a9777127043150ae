import { once } from "node:events";
import { text } from "node:stream/consumers";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { addRender } from "../../cli/render.ts";
import { folderWith, withHub } from "../support/hub.ts";
import { chatcWith } from "../support/in-process.ts";
import { CLI, chatc, printed, runNode, startNode } from "./chatc.ts";

const inProcess = chatcWith(addRender);
const messages = [{ role: "user", content: "Hé" }];
const chat = JSON.stringify(messages);
const template =
  "{% for m in messages %}\n{{ m.role }}: {{ m.content }}\n{% endfor %}{{ '>' if add_generation_prompt }}";
const withStart = `{{ bos_token }}${template}`;

function render(source: string, input: string | Uint8Array, ...flags: string[]) {
  return inProcess(["render", "t.jinja", ...flags], { cwd: folderWith({ "t.jinja": source }), input });
}

test("a request gives the same prompt however it was saved", async () => {
  const windows = (plain: string) => `\ufeff${plain.replaceAll("\n", "\r\n")}\r\n`;
  const request = JSON.stringify({ messages }, null, 2);
  const cwd = folderWith({ "t.jinja": template, "w.jinja": windows(template), "r.json": windows(request) });
  assert.equal(await chatc(["render", "w.jinja", "r.json"], { cwd }), printed("user: Hé\n"));
  assert.equal(await chatc(["render", "t.jinja", "-"], { cwd, input: request }), printed("user: Hé\n"));
  assert.equal(await render(template, windows(chat)), printed("user: Hé\n"));
});

test("a request's numbers and key order are Python's", async () => {
  const values = '{"b": 1.0, "2": 12345678901234567890}';
  assert.equal(await render("{{ x | tojson }}", `{"messages": ${chat}, "x": ${values}}`), printed(values));
});

test("flags set the generation prompt and special tokens, and the request's own token wins", async () => {
  const flags = ["--add-generation-prompt", "--special-tokens", "bos_token=<a=b>", "--special-tokens", "x="];
  assert.equal(await render(withStart, chat, ...flags), printed("<a=b>user: Hé\n>"));
  const request = JSON.stringify({ messages, add_generation_prompt: false, bos_token: "^" });
  assert.equal(await render(withStart, request, ...flags), printed("^user: Hé\n>"));
});

test("--now is local time unless it names a zone", async () => {
  const cwd = folderWith({ "t.jinja": "{{ strftime_now('%d %H:%M') }}" });
  const at = (now: string) =>
    chatc(["render", "t.jinja", "--now", now], { cwd, input: chat, env: { TZ: "America/New_York" } });
  assert.equal(await at("2025-01-31"), printed("31 00:00"));
  assert.equal(await at("2025-01-31 09:30"), printed("31 09:30"));
  assert.equal(await at("2025-01-31T02:00:00Z"), printed("30 21:00"));
});

test("bad input exits 1 with its cause and position, and no stack", async () => {
  const cases: [string, string | Uint8Array, RegExp][] = [
    [template, '[\n  {"role": }]', /^chatc: standard input:2:12: Invalid JSON.*\n.*\n +\^\n$/],
    [template, " \n", /standard input is empty/],
    [template, '"hello"', /must hold a request/],
    [template, "{}", /"messages" must be a list/],
    [template, Buffer.from(`\ufeff${chat}`, "utf16le"), /is not UTF-8 text/],
    ["\n{% if %}", chat, /^chatc: t\.jinja:2:\d+: /],
    ["{{ raise_exception('No system role') }}", chat, /^chatc: t\.jinja:1:\d+: No system role\n/],
  ];
  for (const [source, input, expected] of cases) {
    const { status, stdout, stderr } = await render(source, input);
    assert.equal([status, stdout], [1, ""]);
    assert.match(stderr, expected);
    assert.not.match(stderr, /^ +at /m);
  }
});

test("an empty template gives an empty prompt, with a warning", async () => {
  assert.equal(await render("", chat), { ...printed(""), stderr: "chatc: Warning: t.jinja is empty\n" });
});

test("--limits changes a limit", async () => {
  assert.match((await render("{{ 'x' * 50 }}", chat, "--limits", "stringLength=9")).stderr, /limits.stringLength/);
});

test("a model on the Hub renders with its own tokens", () =>
  withHub({ "tokenizer_config.json": JSON.stringify({ chat_template: withStart, bos_token: "<s>" }) }, async (hub) => {
    assert.equal(await chatc(["render", hub.id], { input: chat, env: hub.env }), printed("<s>user: Hé\n"));
  }));

test("a reader that stops early is no failure", async () => {
  const cwd = folderWith({ "t.jinja": "{{ 'x' * 5000000 }}" });
  const child = startNode([CLI, "render", "t.jinja"], { cwd, input: chat });
  child.stdout.once("data", () => child.stdout.destroy());
  assert.equal(await Promise.all([text(child.stderr), once(child, "close")]), ["", [0, null]]);
});

test("rendering a local model loads no heavy package", async () => {
  const cwd = folderWith({
    "chat_template.jinja": template,
    "register.mjs": 'import { register } from "node:module"; register("./hooks.mjs", import.meta.url);',
    "hooks.mjs": `export function resolve(name, context, next) {
      if (/huggingface|esbuild|onnxruntime|hono|protobuf|parquet|cli-progress/.test(name)) throw new Error(name);
      return next(name, context);
    }`,
  });
  const guarded = (command: string) => runNode(["--import", "./register.mjs", CLI, command, "."], { cwd, input: chat });
  assert.is((await guarded("render")).stdout, "user: Hé\n");
  assert.match((await guarded("compile")).stderr, /esbuild/);
});

test.run();
