import { createHash } from "node:crypto";
import { commit as createCommit, downloadFile, listFiles, modelInfo } from "@huggingface/hub";
import type { ByteRange, OpenOptions } from "./files.ts";
import { COMMIT, type HubFile } from "./hub-cache.ts";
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

/** Sends the token to the endpoint alone. The library's own option refuses a mirror's token, which lacks "hf_". */
function authorizedFetch({ hubUrl, token }: HubSettings, timeoutMs?: number): typeof fetch {
  return (url, init) => {
    const headers = new Headers(init?.headers);
    if (token && new URL(String(url)).origin === new URL(hubUrl).origin)
      headers.set("authorization", `Bearer ${token}`);
    return fetch(url, { ...init, headers, signal: timeoutMs ? AbortSignal.timeout(timeoutMs) : init?.signal });
  };
}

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
  const response = await authorizedFetch(settings)(fileUrl(id, commit, file.name, settings), { headers });
  if (response.status === PARTIAL_CONTENT) return new Uint8Array(await response.arrayBuffer());
  // A server that ignores the range would send all the weights.
  await response.body?.cancel();
  throw new Error(`a request for its header got status ${response.status}`);
}

export async function fetchListing(id: string, revision: string, settings: HubSettings): Promise<Listing> {
  const access = { hubUrl: settings.hubUrl, fetch: authorizedFetch(settings, settings.timeoutMs) };
  // The commit comes first, so that all files are of one version even if the branch moves meanwhile.
  const { sha: commit } = await modelInfo({ ...access, name: id, revision, additionalFields: ["sha"] });
  if (!COMMIT.test(commit)) throw new Error("its answer names no commit");
  const files: HubFile[] = [];
  for await (const entry of listFiles({ ...access, repo: id, revision: commit, recursive: true })) {
    if (entry.type !== "file") continue;
    const oid = entry.lfs?.oid ?? entry.oid ?? "";
    // Both become paths in the cache.
    if (/[\\/.]/.test(oid) || entry.path.split(/[\\/]/).includes("..")) {
      throw new Error(`it lists a file that would land outside the cache (${entry.path})`);
    }
    files.push({ name: entry.path, size: entry.size, oid, xet: Boolean(entry.xetHash) });
  }
  return { commit, files };
}

/** The file's bytes. Ends in an error unless they have the size and hash that were listed. */
export async function* download(
  id: string,
  commit: string,
  file: HubFile,
  settings: HubSettings & OpenOptions,
): AsyncGenerator<Uint8Array> {
  const { name, size, oid } = file;
  const { hubUrl, xet, onProgress } = settings;
  const [url, fetch] = [fileUrl(id, commit, name, settings), authorizedFetch(settings)];
  // The listing says all that a plain download needs, and some mirrors can't answer the library's own probe.
  const downloadInfo = xet && file.xet ? undefined : { url, size, etag: oid };
  const blob = await downloadFile({ repo: id, revision: commit, path: name, hubUrl, fetch, downloadInfo });
  if (!blob) throw new Error("the Hub lists it but doesn't serve it");

  const hash = oid.length === 64 ? createHash("sha256") : createHash("sha1").update(`blob ${size}\0`);
  let loaded = 0;
  onProgress?.({ file: name, loaded, total: size });
  for await (const chunk of blob.stream() as unknown as AsyncIterable<Uint8Array>) {
    hash.update(chunk);
    loaded += chunk.length;
    yield chunk;
    onProgress?.({ file: name, loaded, total: size });
  }
  if (loaded !== size) throw new Error(`got ${loaded} of ${size} bytes`);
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
