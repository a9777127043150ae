import { stat } from "node:fs/promises";
import { resolve } from "node:path";
import { gguf, parseGgufShardFilename } from "@huggingface/gguf";
import type { Definition } from "../runtime/chat/template.ts";
import { labelOf, type ModelFiles, type RemoteFile } from "./files.ts";
import { embeddedSource, GGUF_FILE } from "./model-templates.ts";
import { reasonOf } from "./text.ts";

const PARTIAL_CONTENT = 206;
const TEMPLATE_KEY = /^tokenizer\.chat_template(?:\.(.+))?$/;

/** GGUF's name for each special token. "seperator" is how the format spells it. */
const TOKEN_KEYS = {
  bos_token: "bos",
  eos_token: "eos",
  unk_token: "unknown",
  sep_token: "seperator",
  pad_token: "padding",
  cls_token: "cls",
  mask_token: "mask",
};

/** A server that ignores the range would send all the weights. */
function rangesOnly(request: typeof fetch): typeof fetch {
  return async (url, init) => {
    const response = await request(url, init);
    if (response.status === PARTIAL_CONTENT) return response;
    await response.body?.cancel();
    throw new Error(`a request for its header got status ${response.status}`);
  };
}

async function readMetadata(file: string | RemoteFile): Promise<Record<string, unknown>> {
  const local = typeof file === "string";
  const size = local ? (await stat(file)).size : file.size;
  const { metadata, tensorInfoByteRange } = await (local
    ? gguf(resolve(file), { allowLocalFile: true })
    : gguf(file.url, { fetch: rangesOnly(file.fetch) }));
  // The library reads zeros past the end, and so would return part of a template as if it were whole.
  if (tensorInfoByteRange[1] > size) throw new Error("the file is cut short. Download it again.");
  return metadata as Record<string, unknown>;
}

/** Reads the header only, never the weights. */
export async function readGguf(file: string | RemoteFile, label: string): Promise<Definition> {
  const metadata = await readMetadata(file).catch((cause: unknown) => {
    throw new Error(`Cannot read ${label}: ${reasonOf(cause)}`, { cause });
  });
  const sources = Object.entries(metadata).flatMap(([key, source]) => {
    const match = TEMPLATE_KEY.exec(key);
    return match && typeof source === "string" ? [embeddedSource(label, match[1] ?? "default", source)] : [];
  });
  if (!sources.length) throw new Error(`${label} has no chat template (tokenizer.chat_template)`);

  const vocabulary = metadata["tokenizer.ggml.tokens"];
  const specialTokens: Record<string, string> = {};
  for (const [name, key] of Object.entries(TOKEN_KEYS)) {
    const token = Array.isArray(vocabulary) && vocabulary[Number(metadata[`tokenizer.ggml.${key}_token_id`])];
    if (typeof token === "string") specialTokens[name] = token;
  }
  return { sources, specialTokens };
}

/** A vision projector, an importance matrix and the later parts of a split file have no tokenizer. */
function holdsTokenizer(name: string): boolean {
  const shard = Number(parseGgufShardFilename(name)?.shard ?? 1);
  return GGUF_FILE.test(name) && shard === 1 && !/mmproj|imatrix\.gguf$/i.test(name);
}

/** The files of a Hub model are one model's quantizations. Those of a folder may be any models. */
export async function readModelGguf(files: ModelFiles): Promise<Definition> {
  const names = files.names.filter(holdsTokenizer);
  if (!names.length || (names.length > 1 && !files.remote)) {
    const all = files.names.filter((name) => GGUF_FILE.test(name));
    throw new Error(`Give the path of one GGUF file. ${files.label} has: ${all.join(", ")}`);
  }
  const [name] = names;
  return readGguf(files.remote?.(name) ?? (await files.path(name)), labelOf(files, name));
}
