// The built package answers about pictures in a Vite app, in Chromium.
import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { build, preview } from "vite";
import { browserTest, launch } from "../support/browser.ts";
import { folderWith } from "../support/hub.ts";
import { root } from "../support/needs.ts";

const MODEL = join(root, "test/fixtures/vision/qwen3_vl");
const MAIN = `
import { loadModel } from "chatc/inference";

const withBlob = async (part) =>
  part.path ? { type: "image", image: await (await fetch("/model/" + part.path)).blob() } : part;
window.reply = async ([{ role, content }], maxNewTokens, device) => {
  const model = await loadModel("/model", { device, dtype: "fp32" });
  const messages = [{ role, content: await Promise.all(content.map(withBlob)) }];
  const { logprobs } = await model.generate({ messages }, { maxNewTokens, temperature: 0, logprobs: true });
  return logprobs.content.map(({ id }) => id);
};`;

browserTest(
  "a chat with two pictures gets PyTorch's reply, on the CPU and on a WebGPU driver with faulty attention",
  async () => {
    const app = folderWith({
      "index.html": '<!doctype html><script type="module" src="/main.js"></script>',
      "main.js": MAIN,
      "package.json": '{ "type": "module" }',
    });
    const filter = (path) => !/\.map$|\.js(ep|pi)\.|\.(all|webgl)\./.test(path);
    const copy = (from, to) => cpSync(from, join(app, to), { recursive: true, filter });
    for (const name of ["dist", "package.json"]) copy(join(root, name), `node_modules/chatc/${name}`);
    for (const name of ["onnxruntime-web", "@mlc-ai/web-xgrammar"])
      copy(join(root, "node_modules", name), `node_modules/${name}`);
    copy(MODEL, "public/model");
    const settings = { root: app, configFile: false, logLevel: "silent" };
    await build(settings);
    const server = await preview({ ...settings, preview: { host: "127.0.0.1", port: 0 } });
    const browser = await launch(["--enable-unsafe-webgpu", "--use-webgpu-adapter=swiftshader"]);
    try {
      const page = await browser.newPage();
      await page.goto(server.resolvedUrls.local[0]);
      await page.waitForFunction("window.reply");
      const { messages, reply } = JSON.parse(readFileSync(join(MODEL, "expected.json"), "utf8")).chats.two;
      for (const device of ["cpu", "webgpu"]) {
        assert.equal(
          await page.evaluate((args) => window.reply(...args), [messages, reply.length, device]),
          reply,
          device,
        );
      }
    } finally {
      await browser.close();
      await server.close();
    }
  },
);

test.run();
