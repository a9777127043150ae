import { existsSync } from "node:fs";
import { reasonOf } from "./disk.ts";
import type { ByteRange, ModelFiles, OpenOptions } from "./files.ts";
import { filesOnDisk } from "./folder.ts";
import { HubCache, type HubFile } from "./hub-cache.ts";
import type { Listing } from "./hub-client.ts";
import { isSet, readSettings } from "./hub-settings.ts";
import { ModelError, type ModelErrorCode } from "./model-error.ts";

const ACCESS_HINT = "A private or gated model needs HF_TOKEN set to a token with access to it.";

/** A model on the Hub, or what the cache has of it when the Hub can't be asked. */
export async function openHub(id: string, { revision = "main", onProgress }: OpenOptions): Promise<ModelFiles> {
  if (!revision || revision.includes(".."))
    throw new ModelError("not-found", `"${revision}" is not a branch, tag or commit`);
  const cache = new HubCache(id);
  if (isSet("HF_HUB_OFFLINE")) return openCached(id, revision, cache, ["not-found", "HF_HUB_OFFLINE is set"]);

  const settings = { ...(await readSettings()), onProgress };
  const { download, fetchListing, fetchRange } = await import("./hub-client.ts");
  let listing: Listing;
  try {
    listing = await fetchListing(id, revision, settings);
  } catch (error) {
    return openCached(id, revision, cache, explain(error, settings.hubUrl, revision));
  }

  const { commit, files } = listing;
  const names = files.map((file) => file.name);
  function find(name: string): HubFile {
    const file = files.find((candidate) => candidate.name === name);
    if (!file) throw new ModelError("not-found", `${id} has no file ${name}`);
    return file;
  }
  function failedToFetch(name: string): (cause: unknown) => never {
    return (cause) => {
      const hint = /restricted|gated|status 40[13]/i.test(reasonOf(cause)) ? `. ${ACCESS_HINT}` : "";
      throw new ModelError("download", `Cannot download ${name} of ${id}: ${reasonOf(cause)}${hint}`, { cause });
    };
  }
  async function path(name: string): Promise<string> {
    const file = find(name);
    const local = cache.path(commit, name);
    if (!existsSync(local))
      await cache.add(commit, file, () => download(id, commit, file, settings)).catch(failedToFetch(name));
    // Only now, so that a failed download leaves the last version in use. A read-only cache still serves its files.
    await cache.remember(revision, commit, names).catch(() => {});
    return local;
  }
  const downloaded = filesOnDisk(id, names, path);
  async function read(name: string, range?: ByteRange): Promise<Uint8Array> {
    if (!range || existsSync(cache.path(commit, name))) return downloaded.read(name, range);
    return fetchRange(id, commit, find(name), range, settings).catch(failedToFetch(name));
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

async function openCached(id: string, revision: string, cache: HubCache, [code, why]: Obstacle): Promise<ModelFiles> {
  const commit = await cache.commitOf(revision);
  if (!commit) throw new ModelError(code, `${id} is not a local path or in the Hub cache, and ${why}`);
  return filesOnDisk(id, await cache.names(commit), async (name) => {
    const local = cache.path(commit, name);
    if (!existsSync(local)) throw new ModelError(code, `${name} of ${id} is not in the Hub cache, and ${why}`);
    return local;
  });
}
