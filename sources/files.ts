// The seam between a model's files and all that reads them. Nothing here needs Node.
import type { Definition } from "../runtime/chat/template.ts";
import type { GgufHeader } from "./gguf-header.ts";
import { type Config, parseJsonObject } from "./json.ts";
import { decodeText } from "./text.ts";

/** From `start` up to `end`, or up to the end of the file if that comes first. */
export type ByteRange = [start: number, end: number];

export interface Files {
  /** What messages call the whole. */
  label: string;
  /** Relative posix paths, as they stood when the files were opened. */
  list(): readonly string[];
  /** Reading a range fetches nothing else of the file. */
  read(name: string, range?: ByteRange): Promise<Uint8Array>;
}

export interface ModelFiles extends Files {
  /** For the engine, which opens a file itself: a path on the disk, or in a browser the URL of a blob. */
  path(name: string): Promise<string>;
  /** A path of an ONNX graph from which the engine can open its external data too. */
  graphPath(name: string, data: string[]): Promise<string>;
  /** The files of a repository are one model's. A folder may hold several. */
  holdsOneModel?: boolean;
  /** Stands in for the files' own templates. A built-in format is a model with this and no files. */
  format?: Definition;
  /** Set where the files are the parts of one GGUF model, whose header stands in for every config. */
  gguf?: GgufModel;
}

/** The header of a model's first part. */
export interface GgufModel extends GgufHeader {
  label: string;
}

/** Bytes of one file downloaded so far, or of converted weights written so far. */
export interface Progress {
  file: string;
  loaded: number;
  total: number;
  /** Set while weights are converted, which follows their download. */
  converting?: true;
}

export interface OpenOptions {
  /** A branch, tag or commit on the Hub. The default is "main". */
  revision?: string;
  /** A mirror of the Hub. In Node the default is `HF_ENDPOINT`. */
  hubUrl?: string;
  /** The access token for a private or gated model. In Node the default is `HF_TOKEN`. */
  hubToken?: string;
  /** Is called with `{ file, loaded, total }`, in bytes, as a file downloads. */
  onProgress?: (progress: Progress) => void;
}

/** What a page gets from a file input or a drop. */
export type PickedFiles = ArrayLike<{ readonly name: string; readonly size: number }>;

/** What a user names. Only a browser takes picked files. */
export type Source = string | PickedFiles;

export type OpenFiles = (source: Source, options: OpenOptions) => Promise<ModelFiles>;

export const hasFile = (files: Files, name: string): boolean => files.list().includes(name);

export function labelOf(files: Pick<Files, "label">, name: string): string {
  return `${files.label.replace(/[\\/]$/, "")}/${name}`;
}

export async function readTextIn(files: Files, name: string): Promise<string> {
  return decodeText(await files.read(name), labelOf(files, name));
}

/** One of a model's JSON files, or undefined if it has none of that name. */
export async function readConfig(files: Files, name: string): Promise<Config | undefined> {
  return hasFile(files, name) ? parseJsonObject(await readTextIn(files, name), labelOf(files, name)) : undefined;
}
