// The last commit, installed outside the checkout as users install it.
import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { folderWith } from "../support/hub.ts";
import { root, testIf } from "../support/needs.ts";

const installTest = testIf(process.env.CHATC_NO_SKIP, "the npm registry, which only a run with CHATC_NO_SKIP uses");
const GIT_URL = `git+${pathToFileURL(root).href.replace(/\/$/, "")}`;
const MODEL = join(root, "test/fixtures/models/smollm2");
const { devDependencies } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));

const PROJECT = {
  "package.json": '{ "private": true, "type": "module" }',
  "chat.jinja": "{% for m in messages %}<|{{ m.role }}|>{{ m.content }}{% endfor %}{{ '<think>' if enable_thinking }}",
  "chat.json": '[{"role": "user", "content": "Hi"}]',
  "rows.jsonl": '{"messages": [{"role": "user", "content": "Hi"}]}\n',
  "tsconfig.json": JSON.stringify({
    compilerOptions: { strict: true, module: "nodenext", target: "es2023", types: ["chatc/jinja"], outDir: "out" },
    files: ["main.ts", "types.ts"],
  }),
  "main.ts": `
import { adapt, compile, formats, parseReply, trace } from "chatc";
import { loadTokenizer } from "chatc/inference";
import { loadTemplate } from "chatc/node";
import { vitePlugin } from "chatc/plugin";

const request = { messages: [{ role: "user", content: "Hi" }] };
const template = await loadTemplate("chat.jinja");
const { ids } = (await loadTokenizer(${JSON.stringify(MODEL)})).encode(request);
const texts: string[] = [template.apply(adapt(template, request)), trace(template, request).text, compile("a").render()];
console.log(...texts, parseReply(formats.chatml, "Yes<|im_end|>").content, ids.length > 0, vitePlugin().name);`,
  "types.ts": `
import { compile } from "chatc";
import compiled, { type Variables } from "./chat.js";
import imported from "./chat.jinja";

const known: keyof { [K in keyof Variables as string extends K ? never : K]: 1 } = "enable_thinking";
imported.apply({ messages: [] }).length + compiled.apply({ messages: [], [known]: true }).length;
// @ts-expect-error
compile("").apply({ messages: "Hi" });`,
};

function run(cwd, command, ...args) {
  // What `npm test` passes on would point npm at this checkout.
  const env = Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^npm_(package|lifecycle|config_local)/.test(name)),
  );
  return spawnSync(command, args, {
    cwd,
    env: { ...env, CHATC_CACHE: join(cwd, "cache") },
    encoding: "utf8",
    input: "Hi\n",
  });
}

function output(cwd, ...command) {
  const { status, stdout, stderr } = run(cwd, ...command);
  assert.is(status, 0, `${command.join(" ")}\n${stdout}${stderr}`);
  return stdout;
}

function tryInstalled(folder) {
  const bin = join(folder, "node_modules/.bin/chatc");
  const chatc = (...args) => output(folder, bin, ...args);
  assert.is(chatc("render", "chat.jinja", "chat.json"), "<|user|>Hi");
  assert.match(chatc("render", MODEL, "chat.json", "--tokenize"), /\d/);
  assert.is(chatc("dataset", "chat.jinja", "rows.jsonl"), '{"text":"<|user|>Hi"}\n');
  assert.match(chatc("check", "chat.jinja"), "enable_thinking");
  chatc("save", "chat.jinja", "saved");
  assert.is(chatc("render", "saved", "chat.json"), "<|user|>Hi");
  chatc("compile", "chat.jinja", "-o", "chat.js");
  output(folder, join(root, "node_modules/.bin/tsc"));
  assert.is(output(folder, process.execPath, "out/main.js"), "<|user|>Hi <|user|>Hi a Yes true chatc\n");

  for (const args of [
    ["generate", MODEL, "Hi"],
    ["chat", MODEL],
    ["serve", MODEL, "--port", "0"],
  ]) {
    assert.match(run(folder, bin, ...args).stderr, /npm install onnxruntime-node/);
  }
  output(folder, "npm", "install", "--ignore-scripts", `onnxruntime-node@${devDependencies["onnxruntime-node"]}`);
  assert.ok(chatc("generate", MODEL, "Hi", "--max-new-tokens", "8", "--device", "cpu").trim());
}

installTest("installed from a git URL, the library, its types and the commands work", () => {
  const folder = folderWith(PROJECT);
  output(folder, "npm", "install", GIT_URL);
  tryInstalled(folder);
});

installTest("installed from npm pack's file, they work too", () => {
  const folder = folderWith(PROJECT);
  output(folder, "npm", "pack", GIT_URL);
  output(folder, "npm", "install", `./${readdirSync(folder).find((name) => name.endsWith(".tgz"))}`);
  tryInstalled(folder);
});

test.run();
