// What the main thread and the workers say to each other.
import type { Grammar } from "../chat/formats/grammar.ts";
import type { Definition } from "../runtime/chat/template.ts";
import type { Counts } from "./counts.ts";
import type { Passage } from "./lines/line.ts";
import type { DatasetOptions } from "./options.ts";

/** A worker's methods. */
export interface Converter {
  /** Gives the notes that the user should see. */
  load(conversion: Conversion): Promise<string[]>;
  convert(batch: Batch): ConvertedBatch;
}

/** All that a worker needs to know of a run. */
export interface Conversion {
  source: string;
  /** Functions can't cross threads, so each worker imports the extensions itself. */
  definition: Omit<Definition, "filters" | "globals">;
  options: DatasetOptions;
  /** Of the format that `from` names. */
  grammar?: Grammar;
}

/** Rows as JSON in UTF-8, whatever the input's format. */
export interface Batch {
  bytes: Uint8Array<ArrayBuffer>;
  /** Three numbers a row: its start and end in `bytes`, and its line in the input (in Parquet and Arrow, its row number). */
  spans: number[];
  /** A row after these that the reader could not put into JSON. */
  unreadRow?: BadRow;
  /** Whether the rows are from Parquet or Arrow, in which a null argument may only fill a struct. */
  isColumnar?: boolean;
}

export interface BadRow {
  line: number;
  cause: string;
  /** The row as it came, on one line. */
  bytes: Uint8Array;
}

export interface ConvertedBatch {
  /** A JSON line for each good row. Without `skipBad`, they end before the first bad one. */
  bytes: Uint8Array<ArrayBuffer>;
  /** Of each good row, in tokens or in UTF-16 units. */
  lengths: number[];
  badRows: BadRow[];
  /** Its first good rows, while the worker has given fewer than `show`. */
  shown: Passage[][];
  /** Over the good rows. */
  counts: Counts;
  /** The kept columns that some row had. */
  foundColumns: Set<string>;
}
