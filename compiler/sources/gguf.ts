import { stat } from "node:fs/promises";
import { resolve } from "node:path";
import { gguf } from "@huggingface/gguf";
import type { Definition } from "../../runtime/chat/template.ts";
import { embeddedSource } from "./model-templates.ts";
import { reasonOf } from "./text.ts";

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

async function readMetadata(path: string): Promise<Record<string, unknown>> {
  const { metadata, tensorInfoByteRange } = await gguf(resolve(path), { allowLocalFile: true });
  // The library reads zeros past the end, and so would return part of a template as if it were whole.
  if (tensorInfoByteRange[1] > (await stat(path)).size) throw new Error("the file is cut short. Download it again.");
  return metadata as Record<string, unknown>;
}

/** Reads the header only, never the weights. */
export async function readGguf(path: string): Promise<Definition> {
  const metadata = await readMetadata(path).catch((cause: unknown) => {
    throw new Error(`Cannot read ${path}: ${reasonOf(cause)}`, { cause });
  });
  const sources = Object.entries(metadata).flatMap(([key, source]) => {
    const match = TEMPLATE_KEY.exec(key);
    return match && typeof source === "string" ? [embeddedSource(path, match[1] ?? "default", source)] : [];
  });
  if (!sources.length) throw new Error(`${path} has no chat template (tokenizer.chat_template)`);

  const vocabulary = metadata["tokenizer.ggml.tokens"];
  const specialTokens: Record<string, string> = {};
  for (const [name, key] of Object.entries(TOKEN_KEYS)) {
    const token = Array.isArray(vocabulary) && vocabulary[Number(metadata[`tokenizer.ggml.${key}_token_id`])];
    if (typeof token === "string") specialTokens[name] = token;
  }
  return { sources, specialTokens };
}
