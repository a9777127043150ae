import { stat } from "node:fs/promises";
import { basename } from "node:path";
import { isGgufFile, openTokenizerFiles } from "../../sources/open.ts";
import { hasTokenizer } from "../../sources/tokenizer-files.ts";
import type { PromptTokenizer } from "./chat-tokenizer.ts";
import type { TokenizerOptions } from "./from-files.ts";
import { openTokenizer } from "./tokenizer.ts";

export interface FindOptions extends TokenizerOptions {
  /** A model or a tokenizer.json to use in place of the source's own. `revision` doesn't apply to it. */
  tokenizer?: string;
}

/** The tokenizer that goes with a template's source. Undefined if the source comes without one. */
export async function findTokenizer(
  source: string,
  { tokenizer, ...options }: FindOptions,
): Promise<PromptTokenizer | undefined> {
  if (tokenizer) return openTokenizer(await openTokenizerFiles(tokenizer), options);
  const isFile = (await stat(source).catch(() => undefined))?.isDirectory() === false;
  if (isFile && basename(source) !== "tokenizer_config.json" && !(await isGgufFile(source))) return undefined;
  const files = await openTokenizerFiles(source, options);
  return hasTokenizer(files) ? openTokenizer(files, options) : undefined;
}
