// The built package in a Vite app with no configuration, in Chromium.
import { cpSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { build, createServer, preview } from "vite";
import { loadModel } from "../../dist/inference.js";
import { fixture, largestGap, recorded } from "../inference/support.ts";
import { browserTest, launch } from "../support/browser.ts";
import { folderWith, withHub } from "../support/hub.ts";
import { root } from "../support/needs.ts";

const { messages, text, prompt } = recorded("smollm2", "expected.json").chat;
const GGUF = join(root, "test/fixtures/gguf/qwen3.gguf");
const ADAPTER = join(root, "test/fixtures/adapters/plain");
const VISION = join(root, "test/fixtures/vision/qwen3_vl");
const DEPENDENCIES = ["@huggingface/tokenizers", "image-meta"];
const MAIN = `
import { adapt } from "chatc";
import * as inference from "chatc/inference";
import { createTokenizer } from "chatc/tokenizer";

// While one model stays loaded, later workers share its compiled WebAssembly.
let kept;

async function reply(source, loadOptions, request, options) {
  const progress = [];
  const model = await inference.loadModel(source, { ...loadOptions, onProgress: (step) => progress.push(step) });
  const { message, logprobs } = await model.generate(request, { ...options, logprobs: true });
  kept ??= model;
  if (model !== kept) await model.dispose();
  const ids = logprobs.content.map(({ id }) => id);
  return { text: message.content, ids, first: logprobs.content[0], device: model.device, progress };
}
Object.assign(window, inference, { adapt, createTokenizer, reply });`;

function appWith(packages) {
  const app = folderWith({
    "index.html": '<!doctype html><input type="file" webkitdirectory><script type="module" src="/main.js"></script>',
    "main.js": MAIN,
    "package.json": '{ "type": "module" }',
    "public/qwen3.gguf": readFileSync(GGUF),
  });
  const copy = (from, to, filter?) => cpSync(from, join(app, to), { recursive: true, filter });
  for (const name of ["dist", "package.json"]) copy(join(root, name), `node_modules/chatc/${name}`);
  const isNeeded = (path) => !/\.map$|\.js(ep|pi)\.|\.(all|webgl)\./.test(path);
  for (const name of [...DEPENDENCIES, ...packages])
    copy(join(root, "node_modules", name), `node_modules/${name}`, isNeeded);
  for (const name of ["smollm2", "exported", "qwen3_5", "qwen2", "qwen3-moe"]) copy(fixture(name), `public/${name}`);
  copy(ADAPTER, "public/adapter");
  copy(VISION, "public/vision");
  return app;
}

const quiet = (app) => ({ root: app, configFile: false, logLevel: "silent" });
const LOOPBACK = { host: "127.0.0.1", port: 0 };
let browser = null;
let built = null;
const closers = [];

async function pageOn(server) {
  browser ??= await launch([
    "--enable-unsafe-webgpu",
    "--use-webgpu-adapter=swiftshader",
    "--disk-cache-size=500000000",
  ]);
  const page = await browser.newPage();
  await page.goto(server.resolvedUrls.local[0]);
  await page.waitForFunction("window.reply");
  return page;
}

async function serveBuilt(packages) {
  const app = appWith(packages);
  await build(quiet(app));
  const server = await preview({
    ...quiet(app),
    preview: { ...LOOPBACK, headers: { "cache-control": "max-age=600" } },
  });
  closers.push(server);
  return server;
}

/** The tests share it, as an app's models share its page. */
async function builtPage() {
  built ??= await pageOn(await serveBuilt(["onnxruntime-web"]));
  return built;
}

const replyIn = (page, ...args) => page.evaluate((args) => window.reply(...args), args);
const failureIn = (page, ...args) =>
  page.evaluate((args) => window.reply(...args).catch(({ code, message }) => `${code}: ${message}`), args);

const modelsInNode = new Map();

async function tokensInNode(source, loadOptions, request, options) {
  const key = JSON.stringify([source, loadOptions]);
  if (!modelsInNode.has(key))
    modelsInNode.set(key, await loadModel(source, { device: "cpu", threads: 1, ...loadOptions }));
  const { logprobs } = await modelsInNode.get(key).generate(request, { ...options, logprobs: true });
  return logprobs.content;
}

const idsInNode = async (...args) => (await tokensInNode(...args)).map(({ id }) => id);

const GREEDY = { maxNewTokens: 24 };
const SCHEMA = { type: "object", properties: { ok: { type: "boolean" } }, required: ["ok"] };
const AS_JSON = {
  maxNewTokens: 40,
  responseFormat: { type: "json_schema", json_schema: { name: "x", schema: SCHEMA } },
};

for (const [what, url, path, options = GREEDY, adapter] of [
  ["safetensors", "/smollm2", fixture("smollm2")],
  ["a seed", "/smollm2/", fixture("smollm2"), { ...GREEDY, temperature: 1, seed: 3 }],
  ["a schema", "./smollm2", fixture("smollm2"), AS_JSON],
  ["recurrent states", "/qwen3_5", fixture("qwen3_5")],
  ["a GGUF file", "/qwen3.gguf", GGUF],
  ["an export with external data", "/exported", fixture("exported")],
  ["an adapter", "/qwen2", fixture("qwen2"), GREEDY, ADAPTER],
]) {
  browserTest(`with ${what}, WebAssembly gives the ids that Node gives`, async () => {
    const page = await builtPage();
    const { ids, device } = await replyIn(page, url, { adapter: adapter && "/adapter" }, { messages }, options);
    assert.equal([device, ids], ["cpu", await idsInNode(path, { adapter }, { messages }, options)]);
  });
}

for (const [name, dtype] of [
  ["smollm2", "q8"],
  ["qwen3-moe", "q4"],
]) {
  browserTest(`${name} in ${dtype} gives Node's probabilities, up to the rounding of activations`, async () => {
    const args = [{ dtype }, { messages }, { maxNewTokens: 2, topLogprobs: 5 }];
    const { first } = await replyIn(await builtPage(), `/${name}`, ...args);
    const [expected] = await tokensInNode(fixture(name), ...args);
    const gap = largestGap(...[first, expected].map((token) => token.top_logprobs.map(({ logprob }) => logprob)));
    assert.ok(gap < 0.1, `off by ${gap}`);
  });
}

browserTest("on Chromium's software driver, WebGPU passes its trial and gives those ids too", async () => {
  const { ids, device } = await replyIn(await builtPage(), "/smollm2", { device: "webgpu" }, { messages }, GREEDY);
  assert.equal([device, ids], ["webgpu", await idsInNode(fixture("smollm2"), {}, { messages }, GREEDY)]);
});

for (const [device, where] of [
  ["cpu", "the CPU"],
  ["webgpu", "a WebGPU driver with faulty attention"],
]) {
  browserTest(`a chat with two pictures gets PyTorch's reply on ${where}`, async () => {
    const { messages, reply } = JSON.parse(readFileSync(join(VISION, "expected.json"), "utf8")).chats.two;
    const { ids } = await (await builtPage()).evaluate(
      async ([[{ role, content }], device, maxNewTokens]) => {
        const withBlob = async (part) =>
          part.path ? { type: "image", image: await (await fetch(`/vision/${part.path}`)).blob() } : part;
        const messages = [{ role, content: await Promise.all(content.map(withBlob)) }];
        return window.reply("/vision", { device, dtype: "fp32" }, { messages }, { maxNewTokens, temperature: 0 });
      },
      [messages, device, reply.length],
    );
    assert.equal(ids, reply);
  });
}

browserTest("a picked folder runs, and a reply can be stopped while another goes on", async () => {
  const page = await builtPage();
  await page.setInputFiles("input", fixture("smollm2"));
  const outcomes = await page.evaluate(async (messages) => {
    const model = await window.loadModel(document.querySelector("input").files);
    const stopper = new AbortController();
    const endless = { signal: stopper.signal, logitBias: { 2: -100 } };
    const stopped = model.generate({ messages }, endless).catch(({ name }) => name);
    const { message } = await model.generate({ messages }, { maxNewTokens: 24 });
    stopper.abort();
    return [message.content, await stopped.finally(() => model.dispose())];
  }, messages);
  assert.equal(outcomes, [text, "AbortError"]);
});

browserTest("a Hub model is downloaded with progress, once, and then needs no network", async () => {
  const files = readdirSync(fixture("smollm2")).map((name) => [name, readFileSync(fixture("smollm2", name))]);
  const page = await builtPage();
  await withHub(Object.fromEntries(files), async (hub) => {
    const load = () => replyIn(page, hub.id, { hubUrl: hub.env.HF_ENDPOINT }, { messages }, GREEDY);
    const { progress, text: first } = await load();
    const size = hub.files["model.safetensors"].length;
    assert.equal(
      progress.findLast(({ file }) => file === "model.safetensors"),
      { file: "model.safetensors", loaded: size, total: size },
    );
    assert.ok(progress.at(-1).converting);
    const downloads = hub.downloads.length;
    assert.equal([first, (await load()).text, hub.downloads.length], [text, text, downloads]);
    assert.match(
      await failureIn(page, "acme/absent", { hubUrl: hub.env.HF_ENDPOINT }),
      /^not-found: The Hub shows no model/,
    );
    hub.fault = "down";
    assert.is((await load()).text, text);
  });
});

browserTest("what is missing or not for a browser is named", async () => {
  const page = await builtPage();
  assert.match(await failureIn(page, "/nothing"), /^not-found: Nothing of a model is at/);
  assert.match(await failureIn(page, "/smollm2", { device: "cuda" }), /^device: .*cuda is only for Node/s);
  assert.match(await failureIn(page, "/smollm2", { endpoint: "http://127.0.0.1/v1" }), /endpoint is only for Node/);
});

browserTest("without onnxruntime-web an app builds and tokenizes, and generating says what to install", async () => {
  const page = await pageOn(await serveBuilt([]));
  assert.match(await failureIn(page, "/smollm2"), /^device: .*npm install onnxruntime-web/);
  const ids = await page.evaluate(async (messages) => {
    const [json, config] = await Promise.all(
      ["", "_config"].map(async (end) => (await fetch(`/smollm2/tokenizer${end}.json`)).text()),
    );
    const tokenizers = [await window.loadTokenizer("/smollm2"), window.createTokenizer(json, config)];
    return tokenizers.map((tokenizer) => tokenizer.encode({ messages }, { adapt: true }).ids);
  }, messages);
  assert.equal(ids, [prompt, prompt]);
});

browserTest("Vite's development server runs it too", async () => {
  const server = await createServer({
    ...quiet(appWith(["onnxruntime-web"])),
    server: LOOPBACK,
  });
  closers.push(server);
  const page = await pageOn(await server.listen());
  const { ids } = await replyIn(page, "/smollm2", {}, { messages }, AS_JSON);
  assert.equal(ids, await idsInNode(fixture("smollm2"), {}, { messages }, AS_JSON));
});

test.after(() => Promise.all([...modelsInNode.values()].map((model) => model.dispose())));
test.after(() => Promise.all([browser, ...closers].map((open) => open?.close())));
test.run();
