import type { Definition } from "../runtime/chat/template.ts";
import { ModelError } from "../workers/model-error.ts";
import { parseJsonObject } from "./json.ts";
import { templatesIn } from "./model-templates.ts";
import { specialTokensIn } from "./special-tokens.ts";

/** Weights given by mistake are refused unread. */
const MAX_FILE_MEGABYTES = 64;

/** The templates of one file: a config, a format's table, or else Jinja. */
export async function definitionInFile(file: string, size: number, read: () => Promise<string>): Promise<Definition> {
  if (size > MAX_FILE_MEGABYTES * 1e6) {
    throw new ModelError(
      "unsupported",
      `${file} is over ${MAX_FILE_MEGABYTES} MB, so not a template. Give the model's folder.`,
    );
  }
  if (!/\.json$/i.test(file)) return { sources: [{ name: "default", file, source: await read() }] };
  const config = parseJsonObject(await read(), file);
  const sources = templatesIn(config, file);
  if (sources.length) return { sources, specialTokens: specialTokensIn(config) };
  const format = (await import("./formats.ts")).tableDefinition(config, file);
  if (format) return format;
  throw new ModelError(
    "not-found",
    `${file} has no chat_template, nor a format's "user" and "assistant". ` +
      "If the template is in a file beside it, give the model's folder.",
  );
}
