// From what a user names to its files.
import { basename, dirname, join } from "node:path";
import { ModelError } from "../workers/model-error.ts";
import { readBytes, statOf } from "./disk.ts";
import type { ModelFiles, OpenOptions, Source } from "./files.ts";
import { filesOnDisk, listFolder, openFolder, TEMPLATE_DEPTH } from "./folder.ts";
import { GGUF_FILE, TOKENIZER_CONFIG } from "./model-templates.ts";
import { FILE_NAME, HUB_ID, TAGGED } from "./names.ts";
import { TOKENIZER_FILE, withTokenizer } from "./tokenizer-files.ts";

/** The magic word, then a version of 32 bits, which no text has. */
const GGUF_START = /^GGUF.*\0/s;

async function openGgufFile(path: string): Promise<ModelFiles> {
  const { narrowToGguf, partsOf } = await import("./gguf.ts");
  const folder = dirname(path);
  // A file with no suffix is listed with one, for those who see only its name, such as the playground's page.
  const hasSuffix = /\.gguf$/i.test(path);
  const parts = hasSuffix ? partsOf(basename(path)) : [`${basename(path)}.gguf`];
  const pathOf = (name: string): string => (hasSuffix ? join(folder, name) : path);
  const files = filesOnDisk(folder, parts, async (name) => pathOf(name));
  return narrowToGguf(files, parts, pathOf(parts[0]));
}

/** By its name, or else by its first bytes. A pipe is not looked into, since that would take them. */
export async function isGgufFile(path: string): Promise<boolean> {
  if (GGUF_FILE.test(path)) return true;
  if (!(await statOf(path))?.isFile()) return false;
  return GGUF_START.test(String.fromCharCode(...(await readBytes(path, path, [0, 8]))));
}

/** Opens a folder, a GGUF file or, where nothing local has that name, a built-in format or a model on the Hub. */
export async function openFiles(source: Source, options: OpenOptions = {}): Promise<ModelFiles> {
  if (typeof source !== "string")
    throw new ModelError("unsupported", "In Node, a source is a path or a Hub id, as a string");
  const stats = await statOf(source);
  if (stats?.isDirectory()) return openFolder(source);
  if (stats && (await isGgufFile(source))) return openGgufFile(source);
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
  if (typeof source !== "string" || (await isGgufFile(source)) || !(await statOf(source))?.isFile())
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
