// The package outside the checkout, as users install it: the last commit from a git URL, and the build as a tarball.
import { spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { diskUsage, installTarball, outsideNpm } from "../../bench/weights.ts";
import { folderWith } from "../support/hub.ts";
import { root, testIf } from "../support/needs.ts";

const installTest = testIf(process.env.CHATC_NO_SKIP, "the npm registry, which only a run with CHATC_NO_SKIP uses");
const GIT_URL = `git+${pathToFileURL(root).href.replace(/\/$/, "")}`;
const NPM_INSTALL = ["npm", "install", "--prefer-offline", "--no-audit", "--no-fund"];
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
  "commonjs/package.json": "{}",
  "commonjs/main.ts": `
import { compile, type Template } from "chatc";
import { type ChatModel, ModelError } from "chatc/inference";
import { loadTemplate } from "chatc/node";
import { vitePlugin } from "chatc/plugin";

export type Usage = Awaited<ReturnType<ChatModel["generate"]>>["usage"];
// @ts-expect-error
export const wrong = () => compile("").apply({ messages: "Hi" });

import("chatc").then(async ({ trace }) => {
  const template: Template = await loadTemplate("chat.jinja");
  const { text } = trace(template, { messages: [{ role: "user", content: "Hi" }] });
  console.log(text, compile("a").render(), ModelError.name, vitePlugin().name);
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

// The second project lies inside the first, so that one copy of ONNX Runtime serves both.
const fromTarball = folderWith({
  ...PROJECT,
  ...Object.fromEntries(Object.entries(PROJECT).map(([name, text]) => [`from-git/${name}`, text])),
});
const fromGit = join(fromTarball, "from-git");

const run = (cwd, command, ...args) =>
  spawnSync(command, args, {
    cwd,
    env: { ...outsideNpm(), CHATC_CACHE: join(cwd, "cache") },
    encoding: "utf8",
    input: "Hi\n",
  });

function output(cwd, ...command) {
  const { status, stdout, stderr } = run(cwd, ...command);
  assert.is(status, 0, `${command.join(" ")}\n${stdout}${stderr}`);
  return stdout;
}

const binIn = (folder) => join(folder, "node_modules/.bin/chatc");

function tryInstalled(folder) {
  const bin = binIn(folder);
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
}

installTest("installed from a git URL, the library, its types and the commands work", () => {
  output(fromGit, ...NPM_INSTALL, GIT_URL);
  tryInstalled(fromGit);
});

installTest("installed from npm pack's file, they work too, in less than 21 MB", () => {
  installTarball(fromTarball);
  const size = diskUsage(join(fromTarball, "node_modules"));
  assert.ok(size < 21e6, `node_modules takes ${size} bytes`);
  tryInstalled(fromTarball);
});

installTest("with ONNX Runtime added, both generate", () => {
  const packages = [`onnxruntime-node@${devDependencies["onnxruntime-node"]}`, "typescript@5"];
  output(fromTarball, ...NPM_INSTALL, "--ignore-scripts", ...packages);
  for (const folder of [fromTarball, fromGit]) {
    assert.ok(
      output(folder, binIn(folder), "generate", MODEL, "Hi", "--max-new-tokens", "8", "--device", "cpu").trim(),
    );
  }
});

// TypeScript 7 lacks the node10 resolution.
for (const [compiler, module, resolution] of [
  [root, "node16", "node16"],
  [root, "nodenext", "nodenext"],
  [fromTarball, "node16", "node16"],
  [fromTarball, "commonjs", "node10"],
]) {
  installTest(
    `a CommonJS project compiles with TypeScript ${compiler === root ? 7 : 5} and ${resolution}, and runs`,
    () => {
      const outDir = mkdtempSync(join(fromTarball, "commonjs/out-"));
      const compilerOptions = { strict: true, target: "es2022", types: ["chatc/jinja"], skipDefaultLibCheck: true };
      writeFileSync(
        join(fromTarball, "commonjs/tsconfig.json"),
        JSON.stringify({
          compilerOptions: { ...compilerOptions, module, moduleResolution: resolution, outDir },
          files: ["main.ts"],
        }),
      );
      output(fromTarball, join(compiler, "node_modules/.bin/tsc"), "-p", "commonjs");
      assert.is(output(fromTarball, process.execPath, join(outDir, "main.js")), "<|user|>Hi a ModelError chatc\n");
    },
  );
}

test.run();
