// What the rules need of the model that a template belongs to.
import { stat } from "node:fs/promises";
import { basename, dirname } from "node:path";
import { compile } from "../../compiler/compile.ts";
import { findTokenizer } from "../../inference/tokenizer/find.ts";
import { prependsToken } from "../../inference/tokenizer/post-processor.ts";
import { describeFailure } from "../../sources/failure.ts";
import { readConfig } from "../../sources/files.ts";
import { openFiles } from "../../sources/open.ts";
import type { CheckSettings } from "./check.ts";

/** Without a tokenizer.json, its config may tell. */
async function configAddsBos(source: string, revision?: string): Promise<boolean> {
  const isConfig = basename(source) === "tokenizer_config.json";
  if (!isConfig && (await stat(source).catch(() => undefined))?.isFile()) return false;
  const files = openFiles(isConfig ? dirname(source) : source, { revision });
  const config = await files.then((found) => readConfig(found, "tokenizer_config.json")).catch(() => undefined);
  return config?.add_bos_token === true;
}

/** A tokenizer that wasn't asked for, and can't be read, costs only its rules. */
export async function modelFor(
  source: string,
  { tokenizer: named, revision }: { tokenizer?: string; revision?: string },
  onNote: (note: string) => void,
): Promise<CheckSettings> {
  // The template under check may not compile.
  const tokenizer = await findTokenizer(source, { tokenizer: named, revision, template: compile("") }).catch(
    (error: unknown) => {
      if (named) throw error;
      return void onNote(`The rules on tokens are left out: ${describeFailure(error)}`);
    },
  );
  const tokenizerAddsBos = tokenizer
    ? prependsToken(tokenizer.vocabulary.postProcessor)
    : await configAddsBos(source, revision);
  return { tokenizer, tokenizerAddsBos };
}
