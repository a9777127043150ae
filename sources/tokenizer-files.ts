import { hasFile, type ModelFiles } from "./files.ts";
import { hasGguf } from "./model-templates.ts";

export const TOKENIZER_FILE = "tokenizer.json";

export const hasTokenizer = (files: ModelFiles): boolean => hasFile(files, TOKENIZER_FILE) || Boolean(files.gguf);

/** The files themselves, or the GGUF model among them if only that has a tokenizer. */
export async function withTokenizer(files: ModelFiles): Promise<ModelFiles> {
  return hasTokenizer(files) || !hasGguf(files) ? files : (await import("./gguf.ts")).anyGguf(files);
}
