import { gguf, parseGgufShardFilename } from "@huggingface/gguf";
import type { Definition } from "../runtime/chat/template.ts";
import { reasonOf } from "./disk.ts";
import { type Files, labelOf, type ModelFiles } from "./files.ts";
import { ModelError } from "./model-error.ts";
import { embeddedSource, GGUF_FILE } from "./model-templates.ts";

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

async function readMetadata(files: Files, name: string): Promise<Record<string, unknown>> {
  let fetched = 0;
  // The library reads through HTTP's ranges, which the seam answers from any source.
  const fetchRange: typeof fetch = async (_, init) => {
    const [start, last] = (new Headers(init?.headers).get("range")?.match(/\d+/g) ?? []).map(Number);
    const bytes = await files.read(name, [start, last + 1]);
    if (bytes.length) fetched = start + bytes.length;
    return new Response(new Uint8Array(bytes));
  };
  const { metadata, tensorInfoByteRange } = await gguf("https://gguf.invalid", { fetch: fetchRange });
  // The library reads zeros past the end, and so would return part of a template as if it were whole.
  if (tensorInfoByteRange[1] > fetched) throw new Error("the file is cut short. Download it again.");
  return { ...metadata };
}

/** Reads the header only, never the weights. */
export async function readGguf(files: Files, name: string, label = labelOf(files, name)): Promise<Definition> {
  const metadata = await readMetadata(files, name).catch((cause: unknown) => {
    throw cause instanceof ModelError
      ? cause
      : new ModelError("corrupt", `Cannot read ${label}: ${reasonOf(cause)}`, { cause });
  });
  const sources = Object.entries(metadata).flatMap(([key, source]) => {
    const match = TEMPLATE_KEY.exec(key);
    return match && typeof source === "string" ? [embeddedSource(label, match[1] ?? "default", source)] : [];
  });
  if (!sources.length) throw new ModelError("not-found", `${label} has no chat template (tokenizer.chat_template)`);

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

/** One model's quantizations all have its template. */
export async function readModelGguf(files: ModelFiles): Promise<Definition> {
  const names = files.list().filter(holdsTokenizer);
  if (!names.length || (names.length > 1 && !files.holdsOneModel)) {
    const all = files.list().filter((name) => GGUF_FILE.test(name));
    throw new ModelError("unsupported", `Give the path of one GGUF file. ${files.label} has: ${all.join(", ")}`);
  }
  return readGguf(files, names[0]);
}
