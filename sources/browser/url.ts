// A folder on a web server. HTTP can't list one, so each name that a model may have is asked for.

import { ModelError } from "../../workers/model-error.ts";
import { type ModelFiles, type OpenOptions, readConfig } from "../files.ts";
import { openCache, type Remote, remoteFiles, request } from "./download.ts";

const SHARD_INDEX = "model.safetensors.index.json";
const USUAL =
  `config.json generation_config.json genai_config.json tokenizer.json tokenizer_config.json chat_template.jinja
  special_tokens_map.json added_tokens.json chat_template.json additional_chat_templates/tool_use.jinja model.safetensors
  ${SHARD_INDEX} adapter_config.json adapter_model.safetensors preprocessor_config.json processor_config.json`.split(
    /\s+/,
  );
const GRAPHS = ["", "_fp16", "_quantized", "_q4", "_q4f16"]
  .flatMap((suffix) => ["model", "decoder_model_merged", "embed_tokens"].map((stem) => `onnx/${stem}${suffix}.onnx`))
  .concat("model.onnx");

type Remotes = Map<string, Remote>;

async function probe(folder: URL, names: string[]): Promise<[string, Remote][]> {
  const found = names.map(async (name): Promise<[string, Remote][]> => {
    const url = new URL(name.split("/").map(encodeURIComponent).join("/") + folder.search, folder).href;
    const { ok, headers } = await request(url, { method: "HEAD", cache: "no-store" });
    // A server for a single-page app answers every path with that page.
    if (!ok || headers.get("content-type")?.startsWith("text/html")) return [];
    return [[name, { url, version: headers.get("etag") ?? headers.get("last-modified") ?? undefined }]];
  });
  return (await Promise.all(found)).flat();
}

async function listFolder(folder: URL, options: OpenOptions): Promise<Remotes> {
  const remotes = new Map(await probe(folder, USUAL));
  async function add(names: string[]): Promise<string[]> {
    const found = await probe(folder, [...new Set(names)]);
    for (const [name, remote] of found) remotes.set(name, remote);
    return found.map(([name]) => name);
  }
  const index = await readConfig(remoteFiles(folder.href, remotes, options), SHARD_INDEX);
  if (index) await add(Object.values(index.weight_map ?? {}).map(String));
  else if (!remotes.has("model.safetensors") && !remotes.has("adapter_config.json")) {
    for (const graph of await add(GRAPHS)) {
      await add([`${graph}.data`]);
      for (let part = 0; (await add([`${graph}_data${part ? `_${part}` : ""}`])).length; ) part++;
    }
  }
  return remotes;
}

/** The files that `names` gives of the folder that holds `url`, or else all those of the folder `url`. */
export async function openUrl(url: URL, names: string[] | undefined, options: OpenOptions): Promise<ModelFiles> {
  const folder = new URL(url);
  folder.pathname = url.pathname.replace(names ? /[^/]*$/ : /\/?$/, names ? "" : "/");
  const [cache, key] = [await openCache(), `${url.origin}${url.pathname}/chatc-listing`];
  const listing = names ? probe(folder, names).then((found) => new Map(found)) : listFolder(folder, options);
  const remotes: Remotes = await listing.catch(async (error: unknown) => {
    const known = await cache?.match(key);
    if (known) return new Map(await known.json());
    throw error;
  });
  if (!remotes.size) throw new ModelError("not-found", `Nothing of a model is at ${url}. Check the address.`);
  await cache?.put(key, Response.json([...remotes])).catch(() => {});
  return remoteFiles(folder.origin + folder.pathname, remotes, options);
}
