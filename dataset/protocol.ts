// What the main thread and the workers say to each other.
import type { Grammar } from "../chat/formats/grammar.ts";
import type { SourceFlags } from "../cli/template-source.ts";
import type { Definition } from "../runtime/chat/template.ts";

export interface DatasetFlags extends SourceFlags {
  output?: string;
  column?: string;
  from?: string;
  keep?: string[];
  skipBad?: string;
  addGenerationPrompt?: true;
  now?: Date;
  tokenize?: true;
  mask?: true;
  controlTokens?: "parse" | "escape" | "reject";
  maxLength?: number;
  tokenizer?: string;
  threads?: number;
}

export interface Setup {
  source: string;
  /** Functions can't cross threads, so each worker imports the extensions itself. */
  definition: Omit<Definition, "filters" | "globals">;
  flags: DatasetFlags;
  /** Of the format that --from names. */
  grammar?: Grammar;
}

/** Rows as JSON in UTF-8, whatever the input's format. */
export interface Batch {
  bytes: Uint8Array<ArrayBuffer>;
  /** Three numbers a row: its start and end in `bytes`, and its line in the input (in Parquet, its row number). */
  spans: number[];
}

export interface BadRow {
  line: number;
  cause: string;
  /** The row as it came, on one line. */
  bytes: Uint8Array;
}

export interface Converted {
  /** A JSON line for each good row. Without --skip-bad, they end before the first bad one. */
  bytes: Uint8Array<ArrayBuffer>;
  /** Of each good row, in tokens or in UTF-16 units. */
  lengths: number[];
  bad: BadRow[];
  /** The kept columns that some row had. */
  found: Set<string>;
}
