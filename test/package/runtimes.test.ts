// The installed package under Bun, in webpack's bundles for Node and for a page, and in stack traces.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, readdirSync, readFileSync, renameSync } from "node:fs";
import { createRequire } from "node:module";
import { join, relative } from "node:path";
import { createInterface } from "node:readline";
import { promisify } from "node:util";
import { serve } from "@hono/node-server";
import { serveStatic } from "@hono/node-server/serve-static";
import { Hono } from "hono";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { browserTest, launch } from "../support/browser.ts";
import { folderWith } from "../support/hub.ts";
import { binIn, installedProject, installTest, lazily, otherTools, outputIn, runIn } from "../support/installed.ts";
import { root } from "../support/needs.ts";

const MODEL = join(root, "test/fixtures/models/smollm2");
const VISION = join(root, "test/fixtures/vision/idefics3");
const { messages } = JSON.parse(readFileSync(join(MODEL, "expected.json"), "utf8")).chat;
const TOOL_TEMPLATE = readFileSync(join(root, "conformance/cases/templates/json-calls.jinja"), "utf8");

const FILES = {
  // A free reply needs the engine, and a constrained one the grammar's worker too.
  "replies.js": `
import { loadModel } from "chatc/inference";

export async function replies(source) {
  const model = await loadModel(source, { device: "cpu", threads: 1 });
  const ask = async (options) =>
    (await model.generate({ messages: ${JSON.stringify(messages)} }, { temperature: 0, ...options })).message.content;
  const json_schema = { name: "x", schema: { enum: ["yes"] } };
  return [await ask({ maxNewTokens: 8 }), await ask({ responseFormat: { type: "json_schema", json_schema } })];
}`,
  // Nothing is disposed of, so the program ends only if an idle engine lets it.
  "server.js": `
import { readFileSync } from "node:fs";
import { loadModel } from "chatc/inference";
import { loadTemplate } from "chatc/node";
import { replies } from "./replies.js";

async function describe() {
  const model = await loadModel(${JSON.stringify(VISION)}, { device: "cpu", threads: 1 });
  const content = [{ type: "image", image: readFileSync(${JSON.stringify(join(VISION, "wide.png"))}) }];
  return (await model.generate({ messages: [{ role: "user", content }] }, { temperature: 0, maxNewTokens: 4 })).message;
}
async function main() {
  const prompt = (await loadTemplate("chatml")).apply({ messages: [{ role: "user", content: "Hi" }] });
  console.log(JSON.stringify({ prompt, replies: await replies(${JSON.stringify(MODEL)}), described: await describe() }));
}
main();`,
  "page.js": 'import { replies } from "./replies.js"; window.replies = replies;',
  "public/index.html": '<!doctype html><script src="main.js"></script>',
  "allowed.js": `
import { loadModel } from "chatc/inference";

const model = await loadModel(${JSON.stringify(MODEL)}, { device: "cpu", threads: 1, template: "tools.jinja" });
const parameters = { type: "object", properties: {}, additionalProperties: false };
const tools = ["a", "b"].map((name) => ({ type: "function", function: { name, parameters } }));
for (const { function: { name } } of tools) {
  const allowed_tools = { mode: "required", tools: [{ type: "function", function: { name } }] };
  const options = { toolChoice: { type: "allowed_tools", allowed_tools }, parallelToolCalls: false, temperature: 0 };
  const { message } = await model.generate({ messages: [{ role: "user", content: "Hi" }], tools }, options);
  console.log(message.tool_calls[0].function.name);
}`,
  "tools.jinja": TOOL_TEMPLATE,
  "stacks.js": `
import { compile } from "chatc";
import { loadModel } from "chatc/inference";

try {
  compile("").apply({ messages: [] });
} catch ({ stack }) {
  console.log(stack);
}
await loadModel("/no/such/model").catch(({ stack }) => console.log(stack));`,
  "rows.jsonl": '{"messages": [{"role": "user", "content": "Hi"}]}\n',
};

const project = lazily(() => installedProject(FILES, ["onnxruntime-node", "onnxruntime-web", "sharp"]));
const inNode = lazily(async () => outputIn(await project(), process.execPath, "server.js"));

async function bunPath() {
  const builds = join(await otherTools(), "node_modules/@oven");
  return join(builds, readdirSync(builds).sort()[0], "bin/bun");
}

/** In production mode, with no setting that is about chatc. Minifying would take most of the time. */
async function webpack(context, entry, target, path) {
  const compile = promisify(createRequire(join(await otherTools(), "package.json"))("webpack"));
  const config = { context, entry, target, output: { path }, optimization: { minimize: false }, performance: false };
  const { errors, warnings } = (await compile({ mode: "production", ...config })).toJson("errors-warnings");
  const messagesOf = (problems) => problems.map(({ moduleName, message }) => `${moduleName}: ${message}`);
  assert.equal(messagesOf(errors), []);
  return messagesOf(warnings);
}

installTest("under Bun, a program gets what it gets under Node, and ends", async () => {
  assert.is(JSON.parse(await inNode()).replies[1], '"yes"');
  assert.is(outputIn(await project(), await bunPath(), "server.js"), await inNode());
});

installTest("under Bun, dataset writes Parquet, and serve answers", async () => {
  const cwd = await project();
  const bun = await bunPath();
  outputIn(cwd, bun, binIn(cwd), "dataset", "chatml", "rows.jsonl", "-o", "rows.parquet");
  assert.is(readFileSync(join(cwd, "rows.parquet"), "latin1").slice(-4), "PAR1");

  const args = [binIn(cwd), "serve", MODEL, "--port", "0", "--device", "cpu", "--threads", "1"];
  const server = spawn(bun, args, { env: { ...process.env, CHATC_CACHE: join(cwd, "cache") } });
  const closed = once(server, "close");
  try {
    let url = "";
    for await (const line of createInterface(server.stderr)) {
      url = /http:\/\/[\w.]+:\d+/.exec(line)?.[0] ?? "";
      if (url) break;
    }
    const response = await fetch(`${url}/v1/chat/completions`, {
      method: "POST",
      headers: { "content-type": "application/json" },
      body: JSON.stringify({ messages, temperature: 0, max_tokens: 8 }),
    });
    assert.is((await response.json()).choices[0].message.content, JSON.parse(await inNode()).replies[0]);
  } finally {
    server.kill();
    await closed;
  }
});

installTest("webpack's bundle for Node runs where chatc is installed, and elsewhere names the setting", async () => {
  // The bundle holds the path where it was built, so that is moved away, as on a server.
  const built = await installedProject(FILES, ["onnxruntime-node", "sharp"]);
  const bundle = folderWith({ "package.json": "{}" });
  const warnings = await webpack(built, "./server.js", "node", bundle);
  // The proxy agents' logger asks for this package, and does without it.
  assert.equal(
    warnings.filter((warning) => !warning.includes("Can't resolve 'supports-color'")),
    [],
  );
  assert.is(outputIn(bundle, process.execPath, "main.js"), await inNode());

  renameSync(join(built, "node_modules"), join(built, "moved"));
  assert.match(runIn(bundle, process.execPath, "main.js").stderr, /Install chatc.*serverExternalPackages: \["chatc"\]/);
  renameSync(join(built, "moved"), join(bundle, "node_modules"));
  assert.is(outputIn(built, process.execPath, join(bundle, "main.js")), await inNode());
});

(process.env.CHATC_NO_SKIP ? browserTest : installTest)("webpack's bundle for a page generates", async () => {
  const cwd = await project();
  const site = join(cwd, "public");
  const warnings = await webpack(cwd, "./page.js", "web", site);
  assert.equal(
    warnings.filter((warning) => !warning.includes("onnxruntime-web")),
    [],
  );
  cpSync(MODEL, join(site, "model"), { recursive: true });
  const app = new Hono().use(serveStatic({ root: relative(".", site) }));
  const server = serve({ fetch: app.fetch, hostname: "127.0.0.1", port: 0 });
  await once(server, "listening");
  const browser = await launch();
  try {
    const page = await browser.newPage();
    await page.goto(`http://127.0.0.1:${server.address().port}/`);
    assert.equal(await page.evaluate('window.replies("/model")'), JSON.parse(await inNode()).replies);
  } finally {
    await browser.close();
    server.close();
  }
});

installTest("with allowed_tools as toolChoice, only the allowed tool is called", async () => {
  assert.is(outputIn(await project(), process.execPath, "allowed.js"), "a\nb\n");
});

installTest("a stack trace names chatc's functions and short lines, and with source maps its sources", async () => {
  const cwd = await project();
  const framesOf = (...flags) => [
    ...outputIn(cwd, process.execPath, ...flags, "stacks.js").matchAll(
      /at (?:async )?(\S+) \(.*node_modules\/chatc\/(.*):(\d+):(\d+)\)/g,
    ),
  ];
  const lineOf = (folder, file, line) => readFileSync(join(folder, file), "utf8").split("\n")[line - 1];

  const plain = framesOf();
  for (const name of ["renderChat", "openFiles"])
    assert.ok(
      plain.some(([, function_]) => function_.includes(name)),
      name,
    );
  for (const [frame, , file, line] of plain)
    assert.match(lineOf(join(cwd, "node_modules/chatc"), file, line), /^ {2}/, frame);

  const mapped = framesOf("--enable-source-maps");
  assert.equal(
    mapped.filter(([, , file]) => !file.endsWith(".ts") || !existsSync(join(root, file))),
    [],
  );
  const [, , file, line] = mapped.find(([, name]) => name === "renderChat");
  assert.match(lineOf(root, file, line), "badRequest(BAD_MESSAGES)");
});

test.run();
