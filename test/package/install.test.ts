// The package outside the checkout, as users install it: the last commit from a git URL, and the build as a tarball.
import { mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { diskUsage } from "../../bench/weights.ts";
import { folderWith } from "../support/hub.ts";
import {
  binIn,
  installedProject,
  installTest,
  lazily,
  linkPackages,
  NPM_INSTALL,
  otherTools,
  outputIn,
  runIn,
  sharedInstall,
} from "../support/installed.ts";
import { root } from "../support/needs.ts";

const GIT_URL = `git+${pathToFileURL(root).href.replace(/\/$/, "")}`;
const MODEL = join(root, "test/fixtures/models/smollm2");

const PROJECT = {
  "package.json": '{ "private": true, "type": "module" }',
  "chat.jinja": "{% for m in messages %}<|{{ m.role }}|>{{ m.content }}{% endfor %}{{ '<think>' if enable_thinking }}",
  "chat.json": '[{"role": "user", "content": "Hi"}]',
  "rows.jsonl": '{"messages": [{"role": "user", "content": "Hi"}]}\n',
  "tsconfig.json": JSON.stringify({
    compilerOptions: { strict: true, module: "nodenext", target: "es2023", types: ["chatc/jinja"], outDir: "out" },
    files: ["main.ts", "types.ts"],
  }),
  "typed/package.json": '{ "type": "commonjs" }',
  "commonjs/package.json": "{}",
  "commonjs/main.ts": `
import { compile, type Template } from "chatc";
import { type ChatModel, ModelError } from "chatc/inference";
import { loadTemplate } from "chatc/node";
import { vitePlugin } from "chatc/plugin";
import compiled, { type Variables } from "../typed/chat.js";
import required = require("../typed/chat.js");

const variables: Variables = { messages: [], enable_thinking: true };
// @ts-expect-error
export const wrongForModule = () => compiled.apply({ messages: "Hi" });
export type Usage = Awaited<ReturnType<ChatModel["generate"]>>["usage"];
// @ts-expect-error
export const wrong = () => compile("").apply({ messages: "Hi" });

import("chatc").then(async ({ trace }) => {
  const template: Template = await loadTemplate("chat.jinja");
  const { text } = trace(template, { messages: [{ role: "user", content: "Hi" }] });
  console.log(text, compile("a").render(), ModelError.name, vitePlugin().name);
  console.log(compiled.render(variables), required.render(variables), trace(compiled, { messages: [{ role: "a" }] }).text);
});`,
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

const fromTarball = lazily(() => installedProject(PROJECT));

function tryInstalled(folder) {
  const bin = binIn(folder);
  const chatc = (...args) => outputIn(folder, bin, ...args);
  assert.is(chatc("render", "chat.jinja", "chat.json"), "<|user|>Hi");
  assert.match(chatc("render", MODEL, "chat.json", "--tokenize"), /\d/);
  assert.is(chatc("dataset", "chat.jinja", "rows.jsonl"), '{"text":"<|user|>Hi"}\n');
  assert.match(chatc("check", "chat.jinja"), "enable_thinking");
  chatc("save", "chat.jinja", "saved");
  assert.is(chatc("render", "saved", "chat.json"), "<|user|>Hi");
  for (const module of ["chat.js", "typed/chat.js"]) chatc("compile", "chat.jinja", "-o", module);
  outputIn(folder, join(root, "node_modules/.bin/tsc"));
  assert.is(outputIn(folder, process.execPath, "out/main.js"), "<|user|>Hi <|user|>Hi a Yes true chatc\n");

  for (const args of [
    ["generate", MODEL, "Hi"],
    ["chat", MODEL],
    ["serve", MODEL, "--port", "0"],
  ]) {
    assert.match(runIn(folder, bin, ...args).stderr, /npm install onnxruntime-node/);
  }
  linkPackages(folder, ["onnxruntime-node"]);
  assert.ok(chatc("generate", MODEL, "Hi", "--max-new-tokens", "8", "--device", "cpu", "--threads", "1").trim());
}

// An install from git runs the scripts that the lock lists, unless its npm is new enough to know `allowScripts`.
test("the lock lists no script for ONNX Runtime, which would download its CUDA provider", () => {
  const { packages } = JSON.parse(readFileSync(join(root, "package-lock.json"), "utf8"));
  assert.not.ok(packages["node_modules/onnxruntime-node"].hasInstallScript, "Take hasInstallScript out of its entry");
});

installTest("installed from a git URL, the library, its types and the commands work", () => {
  const folder = folderWith(PROJECT);
  outputIn(folder, ...NPM_INSTALL, GIT_URL);
  tryInstalled(folder);
});

installTest("installed from npm pack's file, they work too, in less than 35 MB", async () => {
  const size = diskUsage(join(await sharedInstall(), "node_modules"));
  assert.ok(size < 35e6, `node_modules takes ${size} bytes`);
  tryInstalled(await fromTarball());
});

// TypeScript 7 lacks the node10 resolution.
for (const [version, module, moduleResolution] of [
  [7, "node16", "node16"],
  [7, "nodenext", "nodenext"],
  [5, "node16", "node16"],
  [5, "commonjs", "node10"],
]) {
  installTest(`a CommonJS project compiles with TypeScript ${version} and ${moduleResolution}, and runs`, async () => {
    const folder = await fromTarball();
    const outDir = mkdtempSync(join(folder, "out-"));
    writeFileSync(join(outDir, "package.json"), "{}");
    const checks = { strict: true, target: "es2022", types: ["chatc/jinja"], skipDefaultLibCheck: true };
    writeFileSync(
      join(folder, "commonjs/tsconfig.json"),
      JSON.stringify({ compilerOptions: { ...checks, module, moduleResolution, outDir }, files: ["main.ts"] }),
    );
    outputIn(folder, join(version === 7 ? root : await otherTools(), "node_modules/.bin/tsc"), "-p", "commonjs");
    assert.is(
      outputIn(folder, process.execPath, join(outDir, "main.js")),
      "<|user|>Hi a ModelError chatc\n<think> <think> <|a|>\n",
    );
  });
}

test.run();
