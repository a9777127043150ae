import { existsSync } from "node:fs";
import { ModelError, type ModelErrorCode } from "../workers/model-error.ts";
import { reasonOf } from "./disk.ts";
import type { ByteRange, ModelFiles, OpenOptions } from "./files.ts";
import { filesOnDisk } from "./folder.ts";
import { HubCache, type HubFile } from "./hub-cache.ts";
import type { Listing } from "./hub-client.ts";
import { type HubSettings, offlineVariable, readSettings } from "./hub-settings.ts";

const ACCESS_HINT = "A private or gated model needs HF_TOKEN set to a token with access to it.";

/** A model on the Hub, or what the cache has of it when the Hub can't be asked. */
export async function openHub(id: string, options: OpenOptions): Promise<ModelFiles> {
  const { revision = "main", onProgress } = options;
  if (!revision || revision.includes(".."))
    throw new ModelError("not-found", `"${revision}" is not a branch, tag or commit`);
  const cache = new HubCache(id);
  const cached = await cache.commitOf(revision);
  const offline = offlineVariable();
  if (offline) return openCached(id, cached, cache, ["not-found", `${offline} is set`]);

  const settings = { ...(await readSettings("read", options)), onProgress };
  const model = { id, revision, cache, settings };
  // A commit never changes, so the Hub is asked only for what is missing.
  if (cached === revision && cache.knowsAllOf(cached)) return openCommit(model, cached, await cache.names(cached));
  const { fetchListing, tryListing } = await import("./hub-client.ts");
  try {
    const listing = await (cached ? tryListing : fetchListing)(id, revision, settings);
    const names = listing.files.map((file) => file.name);
    return openCommit(model, listing.commit, names, listing);
  } catch (error) {
    const { isPassing } = await import("./hub-retry.ts");
    if (cached && isPassing(error)) return openCommit(model, cached, await cache.names(cached));
    return openCached(id, cached, cache, explain(error, settings.hubUrl, revision));
  }
}

interface HubModel {
  id: string;
  revision: string;
  cache: HubCache;
  settings: HubSettings & OpenOptions;
}

/** Without a `listing`, one is fetched when a file is first missing from the cache. */
function openCommit(model: HubModel, commit: string, names: string[], listing?: Listing): ModelFiles {
  const { id, revision, cache, settings } = model;
  let listed = listing && Promise.resolve(listing);
  async function fromHub<T>(
    name: string,
    use: (client: typeof import("./hub-client.ts"), file: HubFile) => Promise<T>,
  ): Promise<T> {
    if (!names.includes(name)) throw new ModelError("not-found", `${id} has no file ${name}`);
    const client = await import("./hub-client.ts");
    try {
      listed ??= client.fetchListing(id, commit, settings);
      const file = (await listed).files.find((candidate) => candidate.name === name);
      if (!file) throw new Error("the Hub doesn't list it");
      return await use(client, file);
    } catch (cause) {
      const hint = /restricted|gated|status 40[13]/i.test(reasonOf(cause)) ? `. ${ACCESS_HINT}` : "";
      throw new ModelError("download", `Cannot download ${name} of ${id}: ${reasonOf(cause)}${hint}`, { cause });
    }
  }
  const isHere = (name: string): boolean => names.includes(name) && existsSync(cache.path(commit, name));
  async function path(name: string): Promise<string> {
    if (!isHere(name))
      await fromHub(name, ({ download }, file) => cache.add(commit, file, () => download(id, commit, file, settings)));
    // Only now, so that a failed download leaves the last version in use. A read-only cache still serves its files.
    if (listing) await cache.remember(revision, commit, names).catch(() => {});
    return cache.path(commit, name);
  }
  const downloaded = filesOnDisk(id, names, path);
  async function read(name: string, range?: ByteRange): Promise<Uint8Array> {
    if (!range || isHere(name)) return downloaded.read(name, range);
    return fromHub(name, ({ fetchRange }, file) => fetchRange(id, commit, file, range, settings));
  }
  return { ...downloaded, read, holdsOneModel: true };
}

/** Why the Hub gives no files. */
type Obstacle = [code: ModelErrorCode, reason: string];

function explain(error: unknown, hubUrl: string, revision: string): Obstacle {
  const status = (error as { statusCode?: number }).statusCode;
  if (status === 401 || status === 403 || status === 404) {
    return ["not-found", `${hubUrl} shows no such model at revision ${revision} (status ${status}). ${ACCESS_HINT}`];
  }
  return ["download", `${hubUrl} could not be used: ${reasonOf(error)}`];
}

async function openCached(
  id: string,
  commit: string | undefined,
  cache: HubCache,
  [code, why]: Obstacle,
): Promise<ModelFiles> {
  if (!commit) throw new ModelError(code, `${id} is not a local path or in the Hub cache, and ${why}`);
  return filesOnDisk(id, await cache.names(commit), async (name) => {
    const local = cache.path(commit, name);
    if (!existsSync(local)) throw new ModelError(code, `${name} of ${id} is not in the Hub cache, and ${why}`);
    return local;
  });
}
