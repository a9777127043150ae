// From what a user names to its files.
import { basename, dirname, join } from "node:path";
import { statOf } from "./disk.ts";
import { hasFile, type ModelFiles, type OpenOptions } from "./files.ts";
import { filesOnDisk, listFolder, openFolder, TEMPLATE_DEPTH } from "./folder.ts";
import { ModelError } from "./model-error.ts";
import { GGUF_FILE, hasGguf, TOKENIZER_CONFIG } from "./model-templates.ts";

export const HUB_ID = /^(?!.*(?:--|\.\.))(?:\w[\w.-]*\/)?\w[\w.-]*$/;
export const TOKENIZER_FILE = "tokenizer.json";
const FILE_NAME = /\.(?:jinja2?|j2|json|gguf|onnx|txt)$/i;
/** One GGUF file among a model's, as in `user/model:Q4_K_M`. A single letter before the colon is a drive. */
const TAGGED = /^(.{2,}):([\w.-]+)$/;

/** Opens a folder, a GGUF file or, where nothing local has that name, a built-in format or a model on the Hub. */
export async function openFiles(source: string, options: OpenOptions = {}): Promise<ModelFiles> {
  const stats = await statOf(source);
  if (stats?.isDirectory()) return openFolder(source);
  if (stats && GGUF_FILE.test(source)) return (await import("./gguf.ts")).openGgufFile(source);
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

export const hasTokenizer = (files: ModelFiles): boolean => hasFile(files, TOKENIZER_FILE) || Boolean(files.gguf);

/** The files themselves, or the GGUF model among them if only that has a tokenizer. */
export async function withTokenizer(files: ModelFiles): Promise<ModelFiles> {
  return hasTokenizer(files) || !hasGguf(files) ? files : (await import("./gguf.ts")).anyGguf(files);
}

/** A tokenizer's file, whatever its name, comes with the files beside it. */
export async function openTokenizerFiles(source: string, options: OpenOptions = {}): Promise<ModelFiles> {
  if (GGUF_FILE.test(source) || !(await statOf(source))?.isFile())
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
