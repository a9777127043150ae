// Serves the page on loopback, with the files of one source.
import { createHash } from "node:crypto";
import { once } from "node:events";
import { stat } from "node:fs/promises";
import type { AddressInfo } from "node:net";
import { basename, resolve } from "node:path";
import { serve } from "@hono/node-server";
import { serveStatic } from "@hono/node-server/serve-static";
import { Hono } from "hono";
import type { Definition } from "../runtime/chat/template.ts";
import { refuseOtherHosts } from "../server/http/guards.ts";
import { reasonOf, statOf } from "../sources/disk.ts";
import { describeFailure } from "../sources/failure.ts";
import type { ModelFiles } from "../sources/files.ts";
import { TAGGED } from "../sources/names.ts";
import { hasTokenizer, TOKENIZER_FILE } from "../sources/tokenizer-files.ts";
import { type Start, templateFields } from "./page/state.ts";
import { ISOLATION, readSite } from "./site.ts";

export interface Shown {
  /** As it was given to the command. */
  source: string;
  definition: Definition;
  files?: ModelFiles;
}

const HOST = "127.0.0.1";
const SOURCE = "/source/";
/** A model's folder may hold other things. */
const MODEL_FILE =
  /(?:config|tokenizer|_map|_tokens|template|\.index)\.json$|\.(?:jinja|safetensors|gguf|onnx)$|\.onnx[._]data/;

/** It goes into links, so of a path it is only the last part. */
async function labelOf(source: string): Promise<string> {
  const isLocal = (await statOf(source)) ?? (await statOf(TAGGED.exec(source)?.[1] ?? source));
  return isLocal ? basename(resolve(source)) : source;
}

async function startFor(shown: Shown | undefined): Promise<Start> {
  const hubUrl = process.env.HF_ENDPOINT || undefined;
  if (!shown) return { hubUrl };
  const { source: argument, files, definition } = shown;
  const templates = Object.fromEntries(definition.sources.map(({ name, source }) => [name, source]));
  const state = { ...templateFields(templates), specialTokens: definition.specialTokens ?? {} };
  if (!files || !hasTokenizer(files)) return { hubUrl, state };
  const [label, url] = [await labelOf(argument), SOURCE + (files.gguf ? encodeURI(files.list()[0]) : "")];
  return { hubUrl, state: { ...state, tokenizer: label, model: label }, source: { label, url, argument } };
}

/**
 * The page keeps a file for as long as this stays the same. Asking must not download weights from the Hub, so there the
 * tokenizer's file stands for all: the page needs it anyway, and its path holds the commit.
 */
async function etagOf(files: ModelFiles, name: string): Promise<string> {
  const path = await files.path(files.holdsOneModel && !files.gguf ? TOKENIZER_FILE : name);
  const { size, mtimeMs } = await stat(path);
  return `"${createHash("sha256")
    .update(`${resolve(path)} ${size} ${mtimeMs}`)
    .digest("base64url")}"`;
}

/** Gives the page's address. Port 0 takes any that is free. */
export async function servePlayground(port: number, shown?: Shown): Promise<{ url: string; close(): void }> {
  const [site, start] = await Promise.all([readSite(), startFor(shown)]);
  const app = new Hono()
    .use(async (context, next) => {
      refuseOtherHosts(context.req, HOST);
      await next();
      const headers = { ...ISOLATION, "cross-origin-resource-policy": "same-origin", "cache-control": "no-cache" };
      for (const [name, value] of Object.entries(headers)) context.header(name, value);
    })
    .get("/start.json", (context) => context.json(start))
    .get(`${SOURCE}*`, async (context, next) => {
      const name = context.req.path.slice(SOURCE.length);
      if (!shown?.files?.list().includes(name) || !MODEL_FILE.test(name)) return context.notFound();
      if (context.req.method === "HEAD") return context.body(null, 200, { etag: await etagOf(shown.files, name) });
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
