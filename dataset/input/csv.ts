// CSV and TSV as JSON rows. Each character is one byte here too.
import { isUtf8 } from "node:buffer";
import type { Batch } from "../protocol.ts";
import { BatchBuilder } from "./batches.ts";
import { type CsvRecord, csvRecords } from "./csv-records.ts";
import { withoutMark } from "./format.ts";

/** A cell is text, since an answer may well be "True" or "007". Only these columns are known to mean something else. */
const SWITCHES = new Set(["label", "add_generation_prompt", "continue_final_message", "enable_thinking"]);
const TEXT_OR_CHAT = new Set(["prompt", "completion", "chosen", "rejected"]);

/** The first message of a chat, in JSON or as pandas prints it. */
const CHAT_START = /^\s*\[?\s*\{\s*(["'])(role|content|from|value)\1\s*:/;
const isBlank = (cell: string): boolean => !/[^ \t]/.test(cell);
const decoded = (cell: string): string => Buffer.from(cell, "latin1").toString();

function switchOf(cell: string): string {
  const word = cell.trim().toLowerCase();
  return /^(true|false|[01](\.0)?)$/.test(word) ? word : JSON.stringify(cell);
}

function textOrChatOf(cell: string, name: string): string {
  const quote = CHAT_START.exec(cell)?.[1];
  if (quote === "'" && /'(role|from)': /.test(cell)) {
    throw new Error(`${name} holds messages as Python prints them. Save the column with json.dumps, or as JSON Lines.`);
  }
  try {
    const isChat = quote && [JSON.parse(cell)].flat().every((turn) => typeof (turn.role ?? turn.from) === "string");
    // JSON has a line break only between its values.
    if (isChat) return cell.replace(/[\r\n]/g, " ");
  } catch {
    // It only starts like a chat.
  }
  return JSON.stringify(cell);
}

/** The columns that a table's first record names. */
class Header {
  private readonly names: string[];
  private readonly keys: string[];
  /** Spreadsheets may save empty columns after the last. */
  private readonly width: number;

  constructor(
    private readonly record: CsvRecord,
    label: string,
  ) {
    const { cells, line } = record;
    const place = `${label}, line ${line}`;
    if (!isUtf8(Buffer.from(cells.join(), "latin1")))
      throw new Error(`${place}: The header is not UTF-8 text. Save the file as UTF-8.`);
    this.width = cells.findLastIndex((cell) => !isBlank(cell)) + 1;
    // pandas saves its index with no name, and reads it back under this one.
    this.names = cells.map((cell, index) => decoded(cell).trim() || `Unnamed: ${index}`).slice(0, this.width);
    this.keys = this.names.map((name) => Buffer.from(`${JSON.stringify(name)}:`).toString("latin1"));
    const seen = new Set<string>();
    const repeated = this.names.find((name) => seen.size === seen.add(name).size);
    if (repeated)
      throw new Error(
        `${place}: Two columns are named ${JSON.stringify(repeated)}. The first line must name each column once.`,
      );
  }

  /** Files that were joined with `cat` each bring their header. */
  isRepeatedIn(cells: string[]): boolean {
    const own = this.record.cells;
    return cells.length === own.length && cells.every((cell, index) => withoutMark(cell) === own[index]);
  }

  /** An empty cell is left out, as a null of Parquet is. */
  jsonOf(cells: string[]): string {
    const { names, keys, width } = this;
    if (cells.length < width || !cells.slice(width).every(isBlank)) {
      const fix = "The first line must name the columns, and a cell with a delimiter or a line break needs quotes.";
      throw new Error(`The row's cells number ${cells.length}, but line ${this.record.line} names ${width}. ${fix}`);
    }
    const members = names.flatMap((name, index) => {
      const cell = cells[index];
      if (!cell) return [];
      if (SWITCHES.has(name)) return keys[index] + switchOf(cell);
      return keys[index] + (TEXT_OR_CHAT.has(name) ? textOrChatOf(cell, name) : JSON.stringify(cell));
    });
    return `{${members}}`;
  }
}

export async function* csvBatches(head: Buffer, rest: AsyncIterator<Buffer>, label: string): AsyncGenerator<Batch> {
  const builder = new BatchBuilder("latin1");
  let header: Header | undefined;
  for await (const records of csvRecords(head, rest, label)) {
    for (const record of records) {
      const { cells, line } = record;
      if (cells.every(isBlank) || header?.isRepeatedIn(cells)) continue;
      if (!header) {
        header = new Header(record, label);
        continue;
      }
      try {
        builder.add(header.jsonOf(cells), line);
      } catch (error) {
        const bytes = new Uint8Array(Buffer.from(`${JSON.stringify(cells)}\n`, "latin1"));
        yield { ...builder.take(), unreadRow: { line, cause: (error as Error).message, bytes } };
      }
      if (builder.isFull) yield builder.take();
    }
    if (!builder.isEmpty) yield builder.take();
  }
}
