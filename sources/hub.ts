import { existsSync } from "node:fs";
import type { ModelFiles, OpenOptions, RemoteFile } from "./files.ts";
import { HubCache, type HubFile } from "./hub-cache.ts";
import type { Listing } from "./hub-client.ts";
import { isSet, readSettings } from "./hub-settings.ts";
import { reasonOf } from "./text.ts";

const ACCESS_HINT = "A private or gated model needs HF_TOKEN set to a token with access to it.";

/** A model on the Hub, or what the cache has of it when the Hub can't be asked. */
export async function openHub(id: string, { revision = "main", onProgress }: OpenOptions): Promise<ModelFiles> {
  if (!revision || revision.includes("..")) throw new Error(`"${revision}" is not a branch, tag or commit`);
  const cache = new HubCache(id);
  if (isSet("HF_HUB_OFFLINE")) return openCached(id, revision, cache, "HF_HUB_OFFLINE is set");

  const settings = { ...(await readSettings()), onProgress };
  const { download, fetchListing, remoteFile } = await import("./hub-client.ts");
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
    if (!file) throw new Error(`${id} has no file ${name}`);
    return file;
  }
  async function path(name: string): Promise<string> {
    const file = find(name);
    const local = cache.path(commit, name);
    try {
      if (!existsSync(local)) await cache.add(commit, file, () => download(id, commit, file, settings));
    } catch (cause) {
      const hint = /restricted|gated|status 40[13]/i.test(reasonOf(cause)) ? `. ${ACCESS_HINT}` : "";
      throw new Error(`Cannot download ${name} of ${id}: ${reasonOf(cause)}${hint}`, { cause });
    }
    // Only now, so that a failed download leaves the last version in use. A read-only cache still serves its files.
    await cache.remember(revision, commit, names).catch(() => {});
    return local;
  }
  function remote(name: string): RemoteFile | undefined {
    return existsSync(cache.path(commit, name)) ? undefined : remoteFile(id, commit, find(name), settings);
  }
  return { label: id, names, path, remote };
}

function explain(error: unknown, hubUrl: string, revision: string): string {
  const status = (error as { statusCode?: number }).statusCode;
  if (status === 401 || status === 403 || status === 404) {
    return `${hubUrl} shows no such model at revision ${revision} (status ${status}). ${ACCESS_HINT}`;
  }
  return `${hubUrl} could not be used: ${reasonOf(error)}`;
}

async function openCached(id: string, revision: string, cache: HubCache, why: string): Promise<ModelFiles> {
  const commit = await cache.commitOf(revision);
  if (!commit) throw new Error(`${id} is not a local path or in the Hub cache, and ${why}`);
  return {
    label: id,
    names: await cache.names(commit),
    async path(name) {
      const local = cache.path(commit, name);
      if (!existsSync(local)) throw new Error(`${name} of ${id} is not in the Hub cache, and ${why}`);
      return local;
    },
  };
}
