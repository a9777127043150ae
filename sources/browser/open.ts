// From what a page names, or a user has picked, to its files.
import type { Definition } from "../../runtime/chat/template.ts";
import { ModelError } from "../../workers/model-error.ts";
import { type ModelFiles, type OpenOptions, readTextIn, type Source } from "../files.ts";
import { builtInDefinition, formatSuggestion } from "../formats.ts";
import { chooseGguf, narrowToGguf, partsOf } from "../gguf.ts";
import { GGUF_FILE, readModelTemplates } from "../model-templates.ts";
import { FILE_NAME, HUB_ID, TAGGED } from "../names.ts";
import { definitionInFile } from "../template-file.ts";
import { decodeText } from "../text.ts";
import { TOKENIZER_FILE, withTokenizer } from "../tokenizer-files.ts";
import { blobFiles } from "./blob-files.ts";
import { openHub } from "./hub.ts";
import { openUrl } from "./url.ts";

const ADDRESS = /^(?:https?:\/\/|\.{0,2}\/)/i;

function openPicked(picked: File[]): ModelFiles {
  if (!picked.length || !picked.every((file) => file instanceof File)) {
    throw new ModelError("not-found", "A source is a Hub id, a URL, or a list of a model's files. Pick its folder.");
  }
  // A picked folder's own name starts each path.
  const byName = new Map(picked.map((file) => [file.webkitRelativePath.replace(/^[^/]*\//, "") || file.name, file]));
  const label = picked[0].webkitRelativePath.split("/")[0] || "picked";
  return blobFiles(label, [...byName.keys()].sort(), async (name) => byName.get(name) as File);
}

async function openAddress(address: string, options: OpenOptions): Promise<ModelFiles> {
  const url = new URL(address, location.href);
  const name = decodeURIComponent(url.pathname.replace(/.*\//, ""));
  if (GGUF_FILE.test(name)) return narrowToGguf(await openUrl(url, partsOf(name), options), partsOf(name));
  return openUrl(name === TOKENIZER_FILE ? new URL(`.${url.search}`, url) : url, undefined, options);
}

export async function openFiles(source: Source, options: OpenOptions = {}): Promise<ModelFiles> {
  if (typeof source !== "string") return openPicked(Array.from(source ?? []) as File[]);
  if (ADDRESS.test(source)) return openAddress(source, options);
  const [, whole, tag] = TAGGED.exec(source) ?? [];
  if (tag) return chooseGguf(await openFiles(whole, options), tag);
  const format = builtInDefinition(source);
  if (format) return { ...blobFiles(`The built-in format ${source}`, [], () => Promise.reject()), format };
  if (HUB_ID.test(source) && !FILE_NAME.test(source) && !formatSuggestion(source)) return openHub(source, options);
  const remedy = formatSuggestion(source) || '. Start a URL with "https://", "/" or "./".';
  throw new ModelError("not-found", `${source} is not a Hub id, a built-in format or a URL${remedy}`);
}

export const openTokenizerFiles = async (source: Source, options: OpenOptions = {}): Promise<ModelFiles> =>
  withTokenizer(await openFiles(source, options));

/** The templates of a model, or of a single file. */
export async function loadDefinition(source: Source, options: OpenOptions = {}): Promise<Definition> {
  const isSingle = (name: string): boolean => !GGUF_FILE.test(name) && name !== TOKENIZER_FILE;
  if (typeof source === "string" && ADDRESS.test(source)) {
    const url = new URL(source, location.href);
    const name = decodeURIComponent(url.pathname.replace(/.*\//, ""));
    if (FILE_NAME.test(name) && isSingle(name)) {
      const bytes = await (await openUrl(url, [name], options)).read(name);
      return definitionInFile(name, bytes.length, async () => decodeText(bytes, name));
    }
  }
  const files = await openFiles(source, options);
  if (typeof source === "string" || source.length > 1 || !isSingle(source[0].name)) return readModelTemplates(files);
  return definitionInFile(source[0].name, source[0].size, () => readTextIn(files, files.list()[0]));
}
