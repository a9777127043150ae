// From what a user names to its files.
import { basename, dirname, join } from "node:path";
import { ModelError } from "../workers/model-error.ts";
import { statOf } from "./disk.ts";
import type { ModelFiles, OpenOptions, Source } from "./files.ts";
import { filesOnDisk, listFolder, openFolder, TEMPLATE_DEPTH } from "./folder.ts";
import { GGUF_FILE, TOKENIZER_CONFIG } from "./model-templates.ts";
import { FILE_NAME, HUB_ID, TAGGED } from "./names.ts";
import { TOKENIZER_FILE, withTokenizer } from "./tokenizer-files.ts";

async function openGgufFile(path: string): Promise<ModelFiles> {
  const { narrowToGguf, partsOf } = await import("./gguf.ts");
  const [folder, parts] = [dirname(path), partsOf(basename(path))];
  const files = filesOnDisk(folder, parts, async (name) => join(folder, name));
  return narrowToGguf(files, parts, join(folder, parts[0]));
}

/** Opens a folder, a GGUF file or, where nothing local has that name, a built-in format or a model on the Hub. */
export async function openFiles(source: Source, options: OpenOptions = {}): Promise<ModelFiles> {
  if (typeof source !== "string")
    throw new ModelError("unsupported", "In Node, a source is a path or a Hub id, as a string");
  const stats = await statOf(source);
  if (stats?.isDirectory()) return openFolder(source);
  if (stats && GGUF_FILE.test(source)) return openGgufFile(source);
  if (stats)
    throw new ModelError("unsupported", `${source} is a file. Give a model's folder, its Hub id or a .gguf file.`);
  const [, whole, tag] = TAGGED.exec(source) ?? [];
  if (tag) return (await import("./gguf.ts")).chooseGguf(await openFiles(whole, options), tag);
  if (!HUB_ID.test(source) || FILE_NAME.test(source))
    throw new ModelError("not-found", `No such file or folder: ${source}`);
  const formats = source.includes("/") ? undefined : await import("./formats.ts");
  const format = formats?.builtInDefinition(source);
  if (format) return { ...filesOnDisk(`The built-in format ${source}`, [], async (name) => name), format };
  const { openHub } = await import("./hub.ts");
  return openHub(source, options).catch((cause: ModelError) => {
    const hint = formats?.formatSuggestion(source);
    throw hint ? new ModelError("not-found", cause.message.replace(/\.$/, "") + hint, { cause }) : cause;
  });
}

/** A tokenizer's file, whatever its name, comes with the files beside it. */
export async function openTokenizerFiles(source: Source, options: OpenOptions = {}): Promise<ModelFiles> {
  if (typeof source !== "string" || GGUF_FILE.test(source) || !(await statOf(source))?.isFile())
    return withTokenizer(await openFiles(source, options));
  if (!/\.json$/i.test(source)) {
    const remedy = `Give a ${TOKENIZER_FILE}, a .gguf file, a model's folder or its Hub id.`;
    throw new ModelError("unsupported", `${source} is not a tokenizer. ${remedy}`);
  }
  const folder = dirname(source);
  if (basename(source) === TOKENIZER_CONFIG) return openFolder(folder);
  const names = new Set([...(await listFolder(folder, TEMPLATE_DEPTH)), TOKENIZER_FILE]);
  return filesOnDisk(folder, [...names], async (name) => (name === TOKENIZER_FILE ? source : join(folder, name)));
}
