// CSV and TSV as JSON rows. Each character is one byte here too.
import { isUtf8 } from "node:buffer";
import { parseIfText } from "../../chat/model/expect.ts";
import type { Batch } from "../protocol.ts";
import { BatchBuilder } from "./batches.ts";
import { type CsvRecord, csvRecords } from "./csv-records.ts";
import { withoutMark } from "./format.ts";

/** A cell is text, since an answer may well be "True" or "007". Only these columns are known to mean something else. */
const SWITCHES = new Set(["add_generation_prompt", "continue_final_message", "enable_thinking"]);
const TEXT_OR_CHAT = new Set(["prompt", "completion", "chosen", "rejected"]);
/** Spreadsheets' headers have capitals, and an "Input" would be passed over in silence. */
const KNOWN_COLUMNS = new Set([
  ...SWITCHES,
  ...TEXT_OR_CHAT,
  ..."label messages conversations conversation system tools documents chat_template_kwargs".split(" "),
  ..."instruction input output history text".split(" "),
]);

/** The first message of a chat, in JSON or as pandas prints it. */
const CHAT_START = /^\s*\[?\s*\{\s*(["'])(role|content|from|value)\1\s*:/;
const isBlank = (cell: string): boolean => !/[^ \t]/.test(cell);
const decoded = (cell: string): string => Buffer.from(cell, "latin1").toString();

function jsonOfCell(cell: string, name: string): string {
  if (TEXT_OR_CHAT.has(name)) return textOrChatOf(cell, name);
  if (SWITCHES.has(name) && /^ *[01](\.0)? *$/.test(cell)) return String(Number(cell) === 1);
  // A label of 0 or 1 stays text, since it may be one of several classes.
  const word = (SWITCHES.has(name) || name === "label") && /^ *(true|false) *$/i.exec(cell);
  return word ? word[1].toLowerCase() : JSON.stringify(cell);
}

function columnName(name: string, present: Set<string>): string {
  const lower = name.toLowerCase();
  return KNOWN_COLUMNS.has(lower) && !present.has(lower) ? lower : name;
}

function textOrChatOf(cell: string, name: string): string {
  const [start, quote] = CHAT_START.exec(cell) ?? [];
  if (quote === "'" && /'(role|from)': /.test(cell)) {
    throw new Error(`${name} holds messages as Python prints them. Save the column with json.dumps, or as JSON Lines.`);
  }
  if (!start || !/"(role|from)"\s*:/.test(cell)) return JSON.stringify(cell);
  // Broken JSON is refused, not trained on as text: Excel cuts long cells.
  const turns = [parseIfText(cell, name)].flat().map(Object);
  const isChat = turns.every(({ role, from, content, value, tool_calls }) =>
    role === undefined ? typeof from === "string" && value !== undefined : content !== undefined || tool_calls,
  );
  // JSON has a line break only between its values.
  return isChat ? cell.replace(/[\r\n]/g, " ") : JSON.stringify(cell);
}

/** The columns that a table's first record names. */
class Header {
  private readonly names: string[];
  private readonly keys: string[];
  /** Spreadsheets may save empty columns after the last. */
  private readonly width: number;
  /** Typed by hand, as in: question, answer */
  private readonly isSpaced: boolean;

  constructor(
    private readonly record: CsvRecord,
    label: string,
    flaggedColumns: string[],
  ) {
    const { cells, line } = record;
    const place = `${label}, line ${line}`;
    if (!isUtf8(Buffer.from(cells.join(), "latin1")))
      throw new Error(`${place}: The header is not UTF-8 text. Save the file as UTF-8.`);
    this.width = cells.findLastIndex((cell) => !isBlank(cell)) + 1;
    // pandas saves its index with no name, and reads it back under this one.
    const names = cells.map((cell, index) => decoded(cell).trim() || `Unnamed: ${index}`).slice(0, this.width);
    const present = new Set(names);
    this.names = names.map((name) => (flaggedColumns.includes(name) ? name : columnName(name, present)));
    this.isSpaced = this.width > 1 && cells.slice(1, this.width).every((cell) => cell.startsWith(" "));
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
    if (this.isSpaced && cells.some((cell) => cell.startsWith(' "'))) {
      throw new Error("A cell has a space before its opening quote. Remove the space.");
    }
    if (cells.length < width || !cells.slice(width).every(isBlank)) {
      const fix = "The first line must name the columns, and a cell with a delimiter or a line break needs quotes.";
      throw new Error(`The row's cells number ${cells.length}, but line ${this.record.line} names ${width}. ${fix}`);
    }
    const members = names.flatMap((name, index) => {
      const isPadded = this.isSpaced && index > 0 && cells[index].startsWith(" ");
      const cell = isPadded ? cells[index].slice(1) : cells[index];
      return cell ? keys[index] + jsonOfCell(cell, name) : [];
    });
    return `{${members}}`;
  }
}

/** `flaggedColumns` are those that the user has named, which keep their capitals. */
export async function* csvBatches(
  head: Buffer,
  rest: AsyncIterator<Buffer>,
  label: string,
  flaggedColumns: string[] = [],
): AsyncGenerator<Batch> {
  const builder = new BatchBuilder("latin1");
  let header: Header | undefined;
  for await (const records of csvRecords(head, rest, label)) {
    for (const record of records) {
      const { cells, line } = record;
      if (cells.every(isBlank) || header?.isRepeatedIn(cells)) continue;
      if (!header) {
        header = new Header(record, label, flaggedColumns);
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
