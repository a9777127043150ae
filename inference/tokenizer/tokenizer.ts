import { loadDefinition } from "../../sources/definition.ts";
import type { ModelFiles, Source } from "../../sources/files.ts";
import { openTokenizerFiles } from "../../sources/open.ts";
import type { ChatTokenizer, PromptTokenizer } from "./chat-tokenizer.ts";
import { readTokenizer, type SharedReading, type TokenizerOptions } from "./from-files.ts";

export const openTokenizer = (
  files: ModelFiles,
  options: TokenizerOptions = {},
  shared?: SharedReading,
): Promise<PromptTokenizer> => readTokenizer(files, options, loadDefinition, shared);

/** Loads a model's tokenizer and template from a folder, a tokenizer.json, a GGUF file or a Hub id. Fetches no weights. */
export async function loadTokenizer(source: Source, options: TokenizerOptions = {}): Promise<ChatTokenizer> {
  return openTokenizer(await openTokenizerFiles(source, options), options);
}
