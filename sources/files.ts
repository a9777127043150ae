import { stat } from "node:fs/promises";
import { join } from "node:path";
import type { Definition } from "../runtime/chat/template.ts";
import { listFolder } from "./folder.ts";
import { type Config, readJsonObject } from "./json.ts";

/** A model's files, in a folder or on the Hub. */
export interface ModelFiles {
  label: string;
  /** Relative posix paths. */
  names: readonly string[];
  /** The local path, downloaded if need be. Links stay unresolved: ONNX Runtime finds external data beside them. */
  path(name: string): Promise<string>;
  /** A way to read part of a file that `path` would have to download whole. */
  remote?(name: string): RemoteFile | undefined;
  /** A built-in format is a model with a template and no files. */
  format?: Definition;
}

export interface RemoteFile {
  url: string;
  size: number;
  fetch: typeof fetch;
}

/** Bytes of one file downloaded so far. */
export interface Progress {
  file: string;
  loaded: number;
  total: number;
}

export interface OpenOptions {
  /** A branch, tag or commit on the Hub; "main" by default. */
  revision?: string;
  onProgress?: (progress: Progress) => void;
}

export const HUB_ID = /^(?!.*(?:--|\.\.))(?:\w[\w.-]*\/)?\w[\w.-]*$/;
const FILE_NAME = /\.(?:jinja2?|j2|json|gguf|onnx|txt)$/i;

/** Opens a folder or, where nothing local has that name, a built-in format or a model on the Hub. */
export async function openFiles(source: string, options: OpenOptions = {}): Promise<ModelFiles> {
  const stats = await stat(source).catch(() => undefined);
  if (stats?.isDirectory()) {
    return { label: source, names: await listFolder(source), path: async (name) => join(source, name) };
  }
  if (stats) throw new Error(`${source} is a file. Give a model's folder or its Hub id.`);
  if (!HUB_ID.test(source) || FILE_NAME.test(source)) throw new Error(`No such file or folder: ${source}`);
  const formats = source.includes("/") ? undefined : await import("./formats.ts");
  const format = formats?.builtInDefinition(source);
  if (format) return { label: `The built-in format ${source}`, names: [], path: async (name) => name, format };
  const { openHub } = await import("./hub.ts");
  return openHub(source, options).catch((cause: Error) => {
    const hint = formats?.formatSuggestion(source);
    throw hint ? new Error(cause.message.replace(/\.$/, "") + hint, { cause }) : cause;
  });
}

export function labelOf(files: ModelFiles, name: string): string {
  return `${files.label.replace(/[\\/]$/, "")}/${name}`;
}

/** One of a model's JSON files, or undefined if it has none of that name. */
export async function readConfig(files: ModelFiles, name: string): Promise<Config | undefined> {
  return files.names.includes(name) ? readJsonObject(await files.path(name), labelOf(files, name)) : undefined;
}
