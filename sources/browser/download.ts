// Files over HTTP, kept in the browser's cache.

import { ModelError } from "../../workers/model-error.ts";
import type { ModelFiles, OpenOptions } from "../files.ts";
import { blobFiles } from "./blob-files.ts";

const PARTIAL_CONTENT = 206;
const REPORT_INTERVAL_MS = 100;

export interface Remote {
  url: string;
  /** Changes when the file does. A file with none isn't kept. */
  version: string | undefined;
  headers?: HeadersInit;
}

/** A page that isn't secure has no cache, and a private window may refuse one. */
export const openCache = async (): Promise<Cache | undefined> =>
  globalThis.caches?.open("chatc").catch(() => undefined);

/** Rejects only if no answer comes. */
export function request(url: string, init: RequestInit): Promise<Response> {
  return fetch(url, init).catch((cause: Error) => {
    const remedy = "Check the connection, and that the server allows this page's origin (CORS).";
    throw new ModelError("download", `Cannot download ${url}: ${cause.message}. ${remedy}`, { cause });
  });
}

async function get({ url, headers }: Remote, range?: string): Promise<Response> {
  const response = await request(url, { headers: { ...headers, ...(range && { range }) }, cache: "no-store" });
  if (response.ok) return response;
  const hint = response.status === 401 || response.status === 403 ? " A private or gated model needs hubToken." : "";
  throw new ModelError("download", `Cannot download ${url}: status ${response.status}.${hint}`);
}

function keyOf({ url, version = "" }: Remote): string {
  const key = new URL(url);
  key.searchParams.set("chatc-version", version);
  return key.href;
}

const cached = async (remote: Remote): Promise<Blob | undefined> =>
  remote.version ? (await (await openCache())?.match(keyOf(remote)))?.blob() : undefined;

async function receive(remote: Remote, file: string, { onProgress }: OpenOptions): Promise<Blob> {
  const response = await get(remote);
  const length = Number(response.headers.get("content-length"));
  let [loaded, reportDue] = [0, 0];
  const counter = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, output) {
      loaded += chunk.length;
      output.enqueue(chunk);
      if (performance.now() < reportDue) return;
      reportDue = performance.now() + REPORT_INTERVAL_MS;
      // The length of a compressed answer is that of what is sent.
      onProgress?.({ file, loaded, total: Math.max(loaded, length) });
    },
  });
  const blob = await new Response(response.body?.pipeThrough(counter)).blob().catch((cause: Error) => {
    throw new ModelError("download", `The download of ${remote.url} broke off: ${cause.message}. Try again.`, {
      cause,
    });
  });
  onProgress?.({ file, loaded, total: loaded });
  return blob;
}

async function download(remote: Remote, file: string, options: OpenOptions): Promise<Blob> {
  const blob = await receive(remote, file, options);
  const cache = remote.version ? await openCache() : undefined;
  await cache?.delete(remote.url, { ignoreSearch: true });
  // A cache that is full costs only another download.
  await cache?.put(keyOf(remote), new Response(blob)).catch(() => {});
  return (await cached(remote)) ?? blob;
}

export function remoteFiles(label: string, remotes: Map<string, Remote>, options: OpenOptions): ModelFiles {
  const files = blobFiles(label, [...remotes.keys()], async (name) => {
    const remote = remotes.get(name) as Remote;
    return (await cached(remote)) ?? download(remote, name, options);
  });
  return {
    ...files,
    holdsOneModel: true,
    async read(name, range) {
      const remote = remotes.get(name);
      if (!range || !remote || (await cached(remote))) return files.read(name, range);
      const response = await get(remote, `bytes=${range[0]}-${range[1] - 1}`);
      if (response.status === PARTIAL_CONTENT) return new Uint8Array(await response.arrayBuffer());
      await response.body?.cancel();
      return files.read(name, range);
    },
  };
}
