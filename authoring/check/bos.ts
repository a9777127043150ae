import { stat } from "node:fs/promises";
import { basename, dirname } from "node:path";
import { readConfig } from "../../sources/files.ts";
import { openFiles } from "../../sources/open.ts";

interface PostProcessor {
  single?: { SpecialToken?: unknown }[];
  processors?: PostProcessor[];
}

function prepends(processor: PostProcessor | undefined): boolean {
  return !!(processor?.single?.[0]?.SpecialToken || processor?.processors?.some(prepends));
}

/** Whether the model's tokenizer puts a token before any text. False where there is none, or it can't be read. */
export async function tokenizerAddsBos(source: string, revision?: string): Promise<boolean> {
  const stats = await stat(source).catch(() => undefined);
  const isConfig = basename(source) === "tokenizer_config.json";
  if (stats && !stats.isDirectory() && !isConfig) return false;
  try {
    const files = await openFiles(isConfig ? dirname(source) : source, { revision });
    // tokenizer.json has the last word, but is too large to download for this.
    const tokenizer = stats && (await readConfig(files, "tokenizer.json"));
    if (tokenizer) return prepends(tokenizer.post_processor as PostProcessor | undefined);
    return (await readConfig(files, "tokenizer_config.json"))?.add_bos_token === true;
  } catch {
    return false;
  }
}
