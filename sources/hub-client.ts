import { createHash } from "node:crypto";
import { commit as createCommit, downloadFile, listFiles, modelInfo } from "@huggingface/hub";
import type { ByteRange, OpenOptions } from "./files.ts";
import { COMMIT, type HubFile } from "./hub-cache.ts";
import { authorizedFetch, watchedFetch } from "./hub-fetch.ts";
import { isInterruption, isPassing, PassingFailure, withRetries } from "./hub-retry.ts";
import type { HubSettings } from "./hub-settings.ts";

export interface Listing {
  commit: string;
  files: HubFile[];
}

export interface Changes {
  title: string;
  /** The Hub refuses the commit if the branch has moved on from this one. */
  parent: string;
  writes: Map<string, string>;
  removals: string[];
}

const PARTIAL_CONTENT = 206;
const NOT_FOUND = 404;

const downloadFetch = (settings: HubSettings): typeof fetch =>
  watchedFetch(settings, settings.downloadTimeoutMs, "HF_HUB_DOWNLOAD_TIMEOUT");

function fileUrl(id: string, commit: string, name: string, { hubUrl }: HubSettings): string {
  return `${hubUrl}/${id}/resolve/${commit}/${name.split("/").map(encodeURIComponent).join("/")}`;
}

export async function fetchRange(
  id: string,
  commit: string,
  file: HubFile,
  [start, end]: ByteRange,
  settings: HubSettings,
): Promise<Uint8Array> {
  if (start >= file.size) return new Uint8Array();
  const headers = { range: `bytes=${start}-${Math.min(end, file.size) - 1}` };
  async function attempt(): Promise<Uint8Array> {
    const response = await downloadFetch(settings)(fileUrl(id, commit, file.name, settings), { headers });
    if (response.status === PARTIAL_CONTENT) return new Uint8Array(await response.arrayBuffer());
    // A server that ignores the range would send all the weights.
    await response.body?.cancel();
    throw new Error(`a request for its header got status ${response.status}`);
  }
  return withRetries(attempt, isInterruption, settings);
}

async function filesAt(
  id: string,
  revision: string,
  access: { hubUrl: string; fetch: typeof fetch },
): Promise<HubFile[]> {
  const files: HubFile[] = [];
  for await (const entry of listFiles({ ...access, repo: id, revision, recursive: true })) {
    if (entry.type !== "file") continue;
    const oid = entry.lfs?.oid ?? entry.oid ?? "";
    // Both become paths in the cache.
    if (/[\\/.]/.test(oid) || entry.path.split(/[\\/]/).includes("..")) {
      throw new Error(`it lists a file that would land outside the cache (${entry.path})`);
    }
    files.push({ name: entry.path, size: entry.size, oid, xetHash: entry.xetHash });
  }
  return files;
}

/** Asks once, for a caller that has the cache to fall back on. */
export async function tryListing(id: string, revision: string, settings: HubSettings): Promise<Listing> {
  const fetch = watchedFetch(settings, settings.listingTimeoutMs, "HF_HUB_ETAG_TIMEOUT");
  const access = { hubUrl: settings.hubUrl, fetch };
  // The commit comes first, so that all files are of one version even if the branch moves meanwhile.
  const { sha: commit } = await modelInfo({ ...access, name: id, revision, additionalFields: ["sha"] });
  if (!COMMIT.test(commit)) throw new Error("its answer names no commit");
  const files = await filesAt(id, commit, access).catch((error: { statusCode?: number }) => {
    if (error.statusCode !== NOT_FOUND || revision === commit) throw error;
    // A caching mirror may have only the branch's listing. A file of another version then fails its checksum.
    return filesAt(id, revision, access);
  });
  return { commit, files };
}

export function fetchListing(id: string, revision: string, settings: HubSettings): Promise<Listing> {
  return withRetries(() => tryListing(id, revision, settings), isPassing, settings);
}

/** What one connection brings of a file, from `start` on. */
async function* bytesFrom(url: string, start: number, size: number, settings: HubSettings): AsyncGenerator<Uint8Array> {
  const response = await downloadFetch(settings)(url, {
    headers: start ? { range: `bytes=${start}-${size - 1}` } : {},
  });
  if (!response.ok) {
    await response.body?.cancel();
    throw new Error(`status ${response.status}, ${response.headers.get("x-error-message") ?? response.statusText}`);
  }
  // A server that ignores the range starts over.
  let position = response.status === PARTIAL_CONTENT ? start : 0;
  for await (const chunk of (response.body ?? []) as unknown as AsyncIterable<Uint8Array>) {
    if (position + chunk.length > start) yield chunk.subarray(Math.max(0, start - position));
    position += chunk.length;
  }
  if (position < size) throw new PassingFailure(`got ${position} of ${size} bytes`);
}

/** A file's bytes, over as many connections as it takes. It gives up only when several in a row bring nothing new. */
async function* resumedBytes(
  id: string,
  commit: string,
  file: HubFile,
  settings: HubSettings,
): AsyncGenerator<Uint8Array> {
  const { name, size } = file;
  let loaded = 0;
  async function* counted(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
    for await (const chunk of chunks) {
      loaded += chunk.length;
      yield chunk;
    }
  }
  if (settings.xet && file.xetHash) {
    try {
      const access = { hubUrl: settings.hubUrl, fetch: downloadFetch(settings) };
      const blob = await downloadFile({ ...access, repo: id, revision: commit, path: name });
      if (blob) yield* counted(blob.stream() as unknown as AsyncIterable<Uint8Array>);
    } catch {
      // Plain HTTP serves the rest, or says what is wrong.
    }
  }
  async function connect(): Promise<[IteratorResult<Uint8Array>, AsyncGenerator<Uint8Array>]> {
    const chunks = counted(bytesFrom(fileUrl(id, commit, name, settings), loaded, size, settings));
    return [await chunks.next(), chunks];
  }
  while (loaded < size) {
    const [first, rest] = await withRetries(connect, isInterruption, settings);
    try {
      if (!first.done) yield first.value;
      yield* rest;
    } catch (error) {
      if (!isInterruption(error)) throw error;
    } finally {
      await rest.return(undefined);
    }
  }
}

/** The file's bytes. Ends in an error unless they have the size and hash that were listed. */
export async function* download(
  id: string,
  commit: string,
  file: HubFile,
  settings: HubSettings & OpenOptions,
): AsyncGenerator<Uint8Array> {
  const { name, size, oid } = file;
  const { onProgress } = settings;
  const hash = oid.length === 64 ? createHash("sha256") : createHash("sha1").update(`blob ${size}\0`);
  let loaded = 0;
  onProgress?.({ file: name, loaded, total: size });
  for await (const chunk of resumedBytes(id, commit, file, settings)) {
    hash.update(chunk);
    loaded += chunk.length;
    if (loaded > size) throw new Error(`it is longer than the ${size} bytes that were listed`);
    yield chunk;
    onProgress?.({ file: name, loaded, total: size });
  }
  if (hash.digest("hex") !== oid) throw new Error("its content doesn't match its checksum");
}

/** Commits to the main branch, and returns the commit's address. */
export async function commitChanges(id: string, changes: Changes, settings: HubSettings): Promise<string> {
  const { title, parent, writes, removals } = changes;
  const result = await createCommit({
    repo: { type: "model", name: id },
    title,
    parentCommit: parent,
    operations: [
      ...[...writes].map(([path, text]) => ({ operation: "addOrUpdate" as const, path, content: new Blob([text]) })),
      ...removals.map((path) => ({ operation: "delete" as const, path })),
    ],
    hubUrl: settings.hubUrl,
    useXet: settings.xet,
    fetch: authorizedFetch(settings),
  });
  return result?.commit.url ?? `${settings.hubUrl}/${id}`;
}
