import { readdirSync, readFileSync, statSync } from "node:fs";
import { join, sep } from "node:path";

export const CONFIG = "tokenizer_config.json";
export const DEFAULT = "chat_template.jinja";
export const named = (name) => `additional_chat_templates/${name}.jinja`;

export const configWith = (templates, others = {}) =>
  JSON.stringify({
    ...others,
    chat_template: Object.entries(templates).map(([name, template]) => ({ name, template })),
  });

/** Each file's text by its name, where the digest in a backup's name reads HASH. */
export function contentsOf(folder) {
  const names = readdirSync(folder, { recursive: true, encoding: "utf8" }).sort();
  return Object.fromEntries(
    names
      .filter((name) => statSync(join(folder, name)).isFile())
      .map((name) => [
        name.replaceAll(sep, "/").replace(/\.[\da-f]{8}\.(?=j)/, ".HASH."),
        readFileSync(join(folder, name), "utf8"),
      ]),
  );
}
