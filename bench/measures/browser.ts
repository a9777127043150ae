import { once } from "node:events";
import { mkdtempSync, rmSync, symlinkSync } from "node:fs";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { serve } from "@hono/node-server";
import { serveStatic } from "@hono/node-server/serve-static";
import { Hono } from "hono";
import type { Page } from "playwright-core";
import { ISOLATION, readSite } from "../../playground/site.ts";
import { openFiles } from "../../sources/open.ts";
import { executablePath, launch } from "../chromium.ts";
import { times } from "../figures.ts";
import type { Measure } from "../measure.ts";
import { type Contender, cellOf, race } from "../race.ts";
import { linkExport, MODEL, notMeasured } from "./generation/models.ts";

const TITLE = "In a browser";
const REPLY_TOKENS = 32;
const MOST_TURNS = 3;
const METHOD =
  `${basename(MODEL)} replies greedily in Chromium, on WebAssembly with two threads, each library in a page of its own ` +
  "and on its own version of ONNX Runtime. chatc converts the safetensors, and `@huggingface/transformers` runs optimum's " +
  `export. The figure is the time of a token after the first, in ${MOST_TURNS} replies of ${REPLY_TOKENS}. A † marks a reply that is ` +
  "not chatc's: each quantization rounds in its own way. The peer's q8 has one scale for a whole matrix, and chatc's one for 64 weights.";
const PEER = fileURLToPath(new URL("../../node_modules/@huggingface/transformers/", import.meta.url));
const PROMPTS = { "a short prompt": "", "500 tokens": "The sea was calm, and the wind was low. ".repeat(46) };

/** Each sets `reply`, which gives the milliseconds of a token and the text. */
const SCRIPTS = {
  chatc: (dtype: string): string => `
    const { loadModel } = await import("/inference.browser.js");
    const model = await loadModel("/files/model/", { device: "cpu", dtype: "${dtype}", threads: 2 });
    window.reply = async (messages) => {
      let first;
      for await (const event of model.stream({ messages }, { maxNewTokens: ${REPLY_TOKENS}, temperature: 0, speculate: false })) {
        first ??= performance.now();
        if (event.type === "done") return [(performance.now() - first) / (event.usage.completionTokens - 1), event.message.content];
      }
    };`,
  "@huggingface/transformers": (dtype: string): string => `
    const { env, pipeline, TextStreamer } = await import("/files/peer/dist/transformers.min.js");
    Object.assign(env, { allowLocalModels: true, allowRemoteModels: false, localModelPath: "/files/", useBrowserCache: false });
    const runtime = location.origin + "/files/peer/node_modules/onnxruntime-web/dist/ort-wasm-simd-threaded.asyncify";
    Object.assign(env.backends.onnx.wasm, { numThreads: 2, wasmPaths: { mjs: runtime + ".mjs", wasm: runtime + ".wasm" } });
    const use_external_data_format = ${dtype !== "q8"};
    const generate = await pipeline("text-generation", "export", { device: "wasm", dtype: "${dtype}", use_external_data_format });
    generate.tokenizer.chat_template ??= await (await fetch("/files/export/chat_template.jinja")).text();
    window.reply = async (messages) => {
      const times = [];
      const token_callback_function = () => times.push(performance.now());
      const streamer = new TextStreamer(generate.tokenizer, { skip_prompt: true, callback_function() {}, token_callback_function });
      const [{ generated_text }] = await generate(messages, { max_new_tokens: ${REPLY_TOKENS}, do_sample: false, streamer });
      return [(times.at(-1) - times[0]) / (times.length - 1), generated_text.at(-1).content];
    };`,
};

async function serveFolder(folder: string): Promise<{ url: string; close(): void }> {
  const site = await readSite();
  const app = new Hono()
    .use(async (context, next) => {
      await next();
      for (const [name, value] of Object.entries(ISOLATION)) context.header(name, value);
    })
    .get("/", (context) => context.html("<!doctype html>"))
    .get("/files/*", serveStatic({ root: folder, rewriteRequestPath: (path) => path.slice("/files".length) }))
    .get("/*", (context) => {
      const file = site.get(context.req.path.slice(1));
      return file ? context.body(file.bytes, 200, { "content-type": file.type }) : context.notFound();
    });
  const server = serve({ fetch: app.fetch, hostname: "127.0.0.1", port: 0 });
  await once(server, "listening");
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/`, close: () => server.close() };
}

function contenderOf(name: string, page: Page, opening: string): Contender {
  return {
    name,
    peer: name !== "chatc",
    async run(first, calls) {
      const turn = { milliseconds: 0, output: "" };
      for (let number = first; number < first + calls; number++) {
        const messages = [{ role: "user", content: `${opening}Write a long story about ${number + 2} sailors.` }];
        const [milliseconds, text] = await page.evaluate<[number, string]>(`reply(${JSON.stringify(messages)})`);
        turn.milliseconds += milliseconds;
        turn.output = text.trim();
      }
      return turn;
    },
  };
}

export const measure: Measure = async ({ rounds }) => {
  if (!executablePath)
    return { title: TITLE, method: METHOD, table: [["No browser"]], findings: ["Not measured: no Chromium."] };
  const folder = mkdtempSync(join(tmpdir(), "chatc-bench-"));
  const [browser, server] = [await launch(), await serveFolder(folder)];
  try {
    const dtypes = await linkExport(join(folder, "export")).catch((error: Error) => error);
    if (dtypes instanceof Error) return notMeasured(TITLE, METHOD, dtypes);
    const files = await openFiles(MODEL);
    const [weights] = await Promise.all(["model.safetensors", "config.json", "tokenizer.json"].map(files.path));
    symlinkSync(dirname(weights), join(folder, "model"));
    symlinkSync(PEER, join(folder, "peer"));
    const table = [["Decoding", ...Object.keys(SCRIPTS), "Speed"]];
    const findings: string[] = [];
    for (const dtype of dtypes) {
      const pages: [string, Page][] = [];
      for (const [name, script] of Object.entries(SCRIPTS)) {
        const page = await browser.newPage();
        await page.goto(server.url);
        await page.evaluate(`(async () => {${script(dtype)}})()`);
        pages.push([name, page]);
      }
      for (const [context, opening] of Object.entries(PROMPTS).slice(0, dtype === "fp32" ? undefined : 1)) {
        const timings = await race(
          pages.map(([name, page]) => contenderOf(name, page, opening)),
          Math.min(rounds, MOST_TURNS),
        );
        const ratio = times(timings[1].milliseconds / timings[0].milliseconds);
        findings.push(`In ${dtype}, after ${context}, chatc decodes at ${ratio} the peer's speed.`);
        table.push([`${dtype}, after ${context}`, ...timings.map(cellOf), ratio]);
      }
      for (const [, page] of pages) await page.close();
    }
    return { title: TITLE, method: METHOD, table, findings };
  } finally {
    await browser.close();
    server.close();
    rmSync(folder, { recursive: true });
  }
};
