import { ModelError } from "../../workers/model-error.ts";
import type { ModelFiles, OpenOptions } from "../files.ts";
import { openCache, type Remote, remoteFiles, request } from "./download.ts";

interface ModelInfo {
  sha: string;
  siblings: { rfilename: string }[];
}

/** The Hub's answer, or else the last one that it gave. */
async function modelInfo(id: string, url: string, headers: HeadersInit): Promise<ModelInfo> {
  const cache = await openCache();
  try {
    const response = await request(url, { headers });
    if (response.ok) {
      const info = await response.json().catch(() => undefined);
      if (!info?.sha || !Array.isArray(info.siblings))
        throw new ModelError("download", `${url} lists no model's files`);
      await cache?.put(url, Response.json({ sha: info.sha, siblings: info.siblings })).catch(() => {});
      return info;
    }
    if (![401, 403, 404].includes(response.status))
      throw new ModelError("download", `${url} gave status ${response.status}`);
    const hint = "Check its spelling. A private or gated model needs hubToken.";
    throw new ModelError("not-found", `The Hub shows no model ${id} (status ${response.status}). ${hint}`);
  } catch (error) {
    const known = await cache?.match(url);
    if (known) return known.json();
    throw error;
  }
}

export async function openHub(id: string, options: OpenOptions): Promise<ModelFiles> {
  const { revision = "main", hubUrl = "https://huggingface.co", hubToken } = options;
  const hub = new URL(hubUrl, location.href).href.replace(/\/+$/, "");
  const headers: HeadersInit = hubToken ? { authorization: `Bearer ${hubToken}` } : {};
  const { sha, siblings } = await modelInfo(
    id,
    `${hub}/api/models/${id}/revision/${encodeURIComponent(revision)}`,
    headers,
  );
  const remotes = siblings.map(({ rfilename: name }): [string, Remote] => {
    const path = [sha, ...name.split("/")].map(encodeURIComponent).join("/");
    return [name, { url: `${hub}/${id}/resolve/${path}`, version: sha, headers }];
  });
  return remoteFiles(id, new Map(remotes), options);
}
