// Serves the page on loopback, with the files of one source.
import { once } from "node:events";
import type { AddressInfo } from "node:net";
import { serve } from "@hono/node-server";
import { serveStatic } from "@hono/node-server/serve-static";
import { Hono } from "hono";
import type { Definition } from "../runtime/chat/template.ts";
import { refuseOtherHosts } from "../server/http/guards.ts";
import { reasonOf } from "../sources/disk.ts";
import { describeFailure } from "../sources/failure.ts";
import type { ModelFiles } from "../sources/files.ts";
import { hasTokenizer } from "../sources/tokenizer-files.ts";
import type { Start } from "./page/state.ts";
import { ISOLATION, readSite } from "./site.ts";

export interface Shown {
  label: string;
  definition: Definition;
  files?: ModelFiles;
}

const HOST = "127.0.0.1";
const SOURCE = "/source/";
/** A model's folder may hold other things. */
const MODEL_FILE =
  /(?:config|tokenizer|_map|_tokens|template|\.index)\.json$|\.(?:jinja|safetensors|gguf|onnx)$|\.onnx[._]data/;

function startFor(shown: Shown | undefined): Start {
  const hubUrl = process.env.HF_ENDPOINT || undefined;
  if (!shown) return { hubUrl };
  const {
    label,
    files,
    definition: { sources, specialTokens = {} },
  } = shown;
  const named = Object.fromEntries(sources.map(({ name, source }) => [name, source]));
  const state = { template: named.default ?? sources[0].source, named: sources.length > 1 ? named : {}, specialTokens };
  if (!files || !hasTokenizer(files)) return { hubUrl, state };
  const url = SOURCE + (files.gguf ? encodeURI(files.list()[0]) : "");
  return { hubUrl, state: { ...state, tokenizer: label, model: label }, source: { label, url } };
}

/** Gives the page's address. Port 0 takes any that is free. */
export async function servePlayground(port: number, shown?: Shown): Promise<{ url: string; close(): void }> {
  const site = await readSite();
  const app = new Hono()
    .use(async (context, next) => {
      refuseOtherHosts(context.req, HOST);
      await next();
      const headers = { ...ISOLATION, "cross-origin-resource-policy": "same-origin", "cache-control": "no-cache" };
      for (const [name, value] of Object.entries(headers)) context.header(name, value);
    })
    .get("/start.json", (context) => context.json(startFor(shown)))
    .get(`${SOURCE}*`, async (context, next) => {
      const name = context.req.path.slice(SOURCE.length);
      if (!shown?.files?.list().includes(name) || !MODEL_FILE.test(name)) return context.notFound();
      // Asking whether a file is there must not download it from the Hub.
      if (context.req.method === "HEAD") return context.body(null);
      return serveStatic({ path: await shown.files.path(name) })(context, next);
    })
    .get("*", (context) => {
      const file = site.get(context.req.path.slice(1) || "index.html");
      return file ? context.body(file.bytes, 200, { "content-type": file.type }) : context.notFound();
    })
    .onError((error, context) => context.text(describeFailure(error), Object(error).status ?? 500));
  const server = serve({ fetch: app.fetch, hostname: HOST, port });
  await once(server, "listening").catch((cause: unknown) => {
    throw new Error(`Cannot listen on port ${port}: ${reasonOf(cause)}. Choose another with --port.`, { cause });
  });
  return { url: `http://${HOST}:${(server.address() as AddressInfo).port}/`, close: () => server.close() };
}
