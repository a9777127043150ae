import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { addCompile } from "../../cli/compile.ts";
import { addRender } from "../../cli/render.ts";
import { loadTemplate } from "../../sources/index.ts";
import { type Files, folderWith } from "../support/hub.ts";
import { chatcWith } from "../support/in-process.ts";
import { printed } from "./chatc.ts";

const chatc = chatcWith(addCompile, addRender);
const messages = [{ role: "user", content: "Hi" }];
const model = {
  "chat_template.jinja": "plain {{ messages[0].content }}{{ eos_token }}",
  "additional_chat_templates/tool_use.jinja": "tools {{ messages[0].content }}",
  "tokenizer_config.json": '{"eos_token": "</s>"}',
};

async function compiled(files: Files, ...flags: string[]) {
  const cwd = folderWith(files);
  assert.equal(await chatc(["compile", ".", "-o", "out/t.mjs", ...flags], { cwd }), printed(""));
  const path = join(cwd, "out/t.mjs");
  return { cwd, code: readFileSync(path, "utf8"), template: (await import(pathToFileURL(path).href)).default };
}

test("a module and its types are written, and it chooses a template as loadTemplate does", async () => {
  const { cwd, template } = await compiled(model);
  assert.equal(readdirSync(join(cwd, "out")).sort(), ["t.d.mts", "t.mjs"]);
  for (const candidate of [template, await loadTemplate(cwd)]) {
    assert.is(candidate.apply({ messages }), "plain Hi</s>");
    assert.is(candidate.apply({ messages, tools: [] }), "tools Hi");
  }
});

test("--name picks a template, and --minify makes the module smaller", async () => {
  const readable = await compiled(model, "--name", "tool_use");
  const small = await compiled(model, "--name", "tool_use", "--minify");
  assert.is(small.template.apply({ messages }), "tools Hi");
  assert.ok(small.code.length < readable.code.length * 0.8);
});

test("without -o the module goes to standard output", async () => {
  const { stdout } = await chatc(["compile", "."], { cwd: folderWith(model) });
  const { default: template } = await import(`data:text/javascript,${encodeURIComponent(stdout)}`);
  assert.is(template.apply({ messages }), "plain Hi</s>");
});

test("--extensions serve both a module and `render`", async () => {
  const files = {
    "chat_template.jinja": "{{ messages[0].content | shout }} {{ team }}",
    "own.mjs": 'export const filters = { shout: (text) => text + "!" }; export const globals = { team: "red" };',
  };
  const { cwd, template } = await compiled(files, "--extensions", "own.mjs");
  assert.is(template.apply({ messages }), "Hi! red");
  const input = JSON.stringify(messages);
  assert.equal(await chatc(["render", ".", "--extensions", "own.mjs"], { cwd, input }), printed("Hi! red"));
});

test("extensions may be a module's default export", async () => {
  const files = {
    "chat_template.jinja": "{{ messages[0].content | shout }}",
    "own.mjs": 'export default { filters: { shout: (text) => text + "!" } };',
  };
  const { template } = await compiled(files, "--extensions", "own.mjs");
  assert.is(template.apply({ messages }), "Hi!");
});

test("a failure names its cause and leaves every file as it was", async () => {
  const files = { "bad.jinja": "{% for %}", "t.jinja": "x", "out.js": "old", "none.mjs": "export default 1;" };
  const cwd = folderWith(files);
  const cases: [string[], RegExp][] = [
    [["bad.jinja", "-o", "out.js"], /bad\.jinja:1:\d+: /],
    [["gone.jinja", "-o", "out.js"], /No such file or folder: gone.jinja/],
    [["t.jinja", "-o", "out.js", "--extensions", "none.mjs"], /must have a named export/],
    [["t.jinja", "-o", "out.js", "--extensions", "./out.js"], /out.js is an input/],
    [["t.jinja", "-o", "out.js/inner.js"], /Cannot write out.js\/inner.js: /],
  ];
  for (const [args, expected] of cases) {
    const { status, stderr } = await chatc(["compile", ...args], { cwd });
    assert.is(status, 1);
    assert.match(stderr, expected);
  }
  const after = readdirSync(cwd).map((name) => [name, readFileSync(join(cwd, name), "utf8")]);
  assert.equal(Object.fromEntries(after), files);
});

test.run();
