import type { ControlTokens } from "../inference/options/control-modes.ts";
import type { EncodeOptions } from "../inference/tokenizer/encode-options.ts";
import type { Definition } from "../runtime/chat/template.ts";
import type { Passage } from "./lines/line.ts";

/** What becomes of each row. docs/reference/cli.md describes these as flags. They cross threads, so none is a function. */
export interface RowOptions extends Pick<EncodeOptions, "now" | "mask" | "controlTokens" | "maxLength"> {
  column?: string;
  /** Pairs of a column and the role that speaks it, or the name that it takes. */
  map?: [column: string, target: string][];
  keep?: string[];
  /** Template variables for the rows that don't set them. */
  var?: Record<string, unknown>;
  /** Renders as Python does, with no adapting. */
  asIs?: boolean;
  emulateTools?: boolean;
  addGenerationPrompt?: boolean;
  /** Which of a chat's turns are trained. The default is "all". */
  turns?: "all" | "last" | "each";
  /** Drops a row past `maxLength`, in place of cutting it. */
  dropLong?: boolean;
  tokenize?: boolean;
  /** Adds a `labels` column to rows that have a mask. */
  labels?: boolean;
  /** The model whose tokenizer to use, in place of the source's own. */
  tokenizer?: string;
  autoTokenizer?: boolean;
  /** Of the source's tokenizer. */
  revision?: string;
  /** These win over the tokenizer's. */
  specialTokens?: Definition["specialTokens"];
  /** A module that exports `filters` and `globals`. */
  extensions?: string;
}

export interface DatasetOptions extends RowOptions {
  /** Files, folders of shards, or "-" for standard input. */
  inputs: string[];
  /** A file, whose name may end in .parquet or .gz, or "-" for standard output. */
  output: string;
  /** The format of rows that hold rendered text: a built-in one's name, or a JSON file of delimiters. */
  from?: string;
  /** The file that takes bad rows. Without it, the first of them ends the run. */
  skipBad?: string;
  threads?: number;
  /** How many rows go to `onShow`. */
  show?: number;
}

/** Rows that are shown take the place of those written to standard output, so the run ends with the last of them. */
export const onlyShows = ({ show, output }: DatasetOptions): boolean => !!show && output === "-";

export interface DatasetListeners {
  /** The template and the tokenizer have loaded, and the input is about to be read. */
  onReady?(): void;
  /** Something about the inputs that the user should know, such as the files of a folder that are not read. */
  onNote?(note: string): void;
  /** An output is being written under this name. Only a process that ends in the middle of the run leaves it behind. */
  onTemporaryFile?(path: string): void;
  /** `share` of the input runs from 0 to 1, and is absent for a stream. */
  onProgress?(rows: number, share?: number): void;
  /** Where a row that is set aside was, and what is wrong with it. */
  onBadRow?(report: string): void;
  /** One of the first `show` rows of the output, numbered from 1. */
  onShow?(number: number, passages: Passage[]): void;
}

/** The columns of the input that the user has named. */
export function flaggedColumns({ column, keep = [], map = [] }: RowOptions): string[] {
  return [...keep, ...map.map(([name]) => name), ...(column === undefined ? [] : [column])];
}

/** Python's way is for whoever asks, by name or with `asIs`. */
export function controlModeOf({ controlTokens, asIs }: RowOptions): ControlTokens {
  return controlTokens ?? (asIs ? "parse" : "escape");
}
