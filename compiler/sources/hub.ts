import { existsSync } from "node:fs";
import type { ModelFiles, OpenOptions } from "./files.ts";
import { HubCache } from "./hub-cache.ts";
import type { HubSettings, Listing } from "./hub-client.ts";
import { reasonOf } from "./text.ts";

const MAX_TIMER_MS = 2 ** 31 - 1;

function isSet(variable: string): boolean {
  return /^(?:1|on|yes|true)$/i.test(process.env[variable] ?? "");
}

function readSettings(): HubSettings {
  const { HF_ENDPOINT, HF_TOKEN, HF_HUB_ETAG_TIMEOUT } = process.env;
  return {
    hubUrl: (HF_ENDPOINT || "https://huggingface.co").replace(/\/+$/, ""),
    accessToken: HF_TOKEN?.trim() || undefined,
    xet: !isSet("HF_HUB_DISABLE_XET"),
    timeoutMs: Math.min(Math.ceil((Number(HF_HUB_ETAG_TIMEOUT) || 10) * 1000), MAX_TIMER_MS),
  };
}

/** A model on the Hub, or what the cache has of it when the Hub can't be asked. */
export async function openHub(id: string, { revision = "main", onProgress }: OpenOptions): Promise<ModelFiles> {
  if (!revision || revision.includes("..")) throw new Error(`"${revision}" is not a branch, tag or commit`);
  const cache = new HubCache(id);
  if (isSet("HF_HUB_OFFLINE")) return openCached(id, revision, cache, "HF_HUB_OFFLINE is set");

  const settings = readSettings();
  const { download, fetchListing } = await import("./hub-client.ts");
  let listing: Listing;
  try {
    listing = await fetchListing(id, revision, settings);
  } catch (error) {
    return openCached(id, revision, cache, explain(error, settings.hubUrl, revision));
  }

  const { commit, files } = listing;
  const names = files.map((file) => file.name);
  async function path(name: string): Promise<string> {
    const file = files.find((candidate) => candidate.name === name);
    if (!file) throw new Error(`${id} has no file ${name}`);
    const local = cache.path(commit, name);
    try {
      if (!existsSync(local))
        await cache.add(commit, file, () => download(id, commit, file, { ...settings, onProgress }));
    } catch (cause) {
      const hint = /restricted|gated|status 40[13]/i.test(reasonOf(cause)) ? `. ${ACCESS_HINT}` : "";
      throw new Error(`Cannot download ${name} of ${id}: ${reasonOf(cause)}${hint}`, { cause });
    }
    // Only now, so that a failed download leaves the last version in use. A read-only cache still serves its files.
    await cache.remember(revision, commit, names).catch(() => {});
    return local;
  }
  return { label: id, names, path };
}

const ACCESS_HINT = "A private or gated model needs HF_TOKEN set to a token with access to it.";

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
