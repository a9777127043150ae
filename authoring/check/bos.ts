import { stat } from "node:fs/promises";
import { basename, dirname } from "node:path";
import { postProcessorIn, prependsToken } from "../../inference/tokenizer/post-processor.ts";
import { readConfig } from "../../sources/files.ts";
import { openFiles } from "../../sources/open.ts";

/** Whether the model's tokenizer puts a token before any text. False where there is none, or it can't be read. */
export async function tokenizerAddsBos(source: string, revision?: string): Promise<boolean> {
  const stats = await stat(source).catch(() => undefined);
  const isConfig = basename(source) === "tokenizer_config.json";
  if (stats && !stats.isDirectory() && !isConfig) return false;
  try {
    const files = await openFiles(isConfig ? dirname(source) : source, { revision });
    // tokenizer.json has the last word, but is too large to download for this.
    const tokenizer = stats && (await readConfig(files, "tokenizer.json"));
    if (tokenizer) return prependsToken(postProcessorIn(tokenizer));
    return (await readConfig(files, "tokenizer_config.json"))?.add_bos_token === true;
  } catch {
    return false;
  }
}
