import { isAscii, isUtf8, transcode } from "node:buffer";
import { TemplateError } from "../runtime/errors.ts";
import { stringifyJson } from "../runtime/json/dump.ts";
import { parseJson } from "../runtime/json/parse.ts";
import { describeFailure } from "../sources/failure.ts";
import { addCounts, type Counts } from "./counts.ts";
import { loadEncoder, type RowEncoder } from "./encoder.ts";
import { LineWriter } from "./line-writer.ts";
import type { Line, Passage } from "./lines/line.ts";
import { onlyShows } from "./options.ts";
import type { BadRow, Batch, Conversion, ConvertedBatch, Converter } from "./protocol.ts";
import type { Row } from "./rows/columns.ts";
import { withoutStructNulls } from "./rows/padding.ts";
import { rowOf } from "./rows/read.ts";

const ROW_FILE = "<row>";
/** Under `--turns each`, the lines of a chat grow with the square of its turns. */
const MAX_MEGABYTES_FROM_ROW = 512;
const writer = new LineWriter();

/** What a worker does. */
export function createConverter(): Converter {
  let convert: Converter["convert"];
  // A worker gets its batches in order, so the first rows of the output are among the first of each worker.
  let shownCount = 0;
  return {
    async load(conversion) {
      const notes: string[] = [];
      const encoder = await loadEncoder(conversion, (note) => notes.push(note));
      convert = (batch) => convertBatch(batch, encoder, conversion, shownCount);
      return notes;
    },
    convert(batch) {
      const converted = convert(batch);
      shownCount += converted.shown.length;
      return converted;
    },
  };
}

/** Turns each row of a batch into lines of the output, or into a report of what is wrong with it. */
export function convertBatch(
  batch: Batch,
  encode: RowEncoder,
  { options }: Conversion,
  shownCount = 0,
): ConvertedBatch {
  const { spans } = batch;
  const bytes = Buffer.from(batch.bytes.buffer);
  const lengths: number[] = [];
  const badRows: BadRow[] = [];
  const shown: Passage[][] = [];
  const counts: Counts = {};
  const foundColumns = new Set<string>();
  const toShow = (options.show ?? 0) - shownCount;
  const most = onlyShows(options) ? toShow : Number.POSITIVE_INFINITY;
  for (let index = 0; index < spans.length && lengths.length < most; index += 3) {
    const rowBytes = bytes.subarray(spans[index], spans[index + 1]);
    const lineStart = writer.length;
    const lineCount = lengths.length;
    try {
      const text = decode(rowBytes);
      if (!text.trim()) continue;
      const rowCounts: Counts = {};
      const parsed = rowOf(parseJson(text, ROW_FILE), options.column);
      const row = batch.isColumnar ? withoutStructNulls(parsed, rowCounts) : parsed;
      encode(row, rowCounts, (line) => {
        if (lengths.length >= most) return;
        if (writer.length - lineStart > MAX_MEGABYTES_FROM_ROW * 1e6)
          throw new Error(`The rows for this chat's turns come to over ${MAX_MEGABYTES_FROM_ROW} MB. Split the chat`);
        writeColumns(line);
        writer.json(`${keptColumns(row, line, options.keep, foundColumns)}}\n`);
        if (lengths.push(line.length) <= toShow) shown.push(line.passages());
      });
      addCounts(counts, rowCounts);
    } catch (error) {
      writer.length = lineStart;
      lengths.length = lineCount;
      shown.splice(lineCount);
      badRows.push({ ...explain(error, spans[index + 2]), bytes: onOneLine(rowBytes) });
      if (!options.skipBad) break;
    }
  }
  return { bytes: writer.take(bytes.buffer), lengths, badRows, shown, counts, foundColumns };
}

/** Leaves the object open, for the kept columns. */
function writeColumns({ columns, images }: Line): void {
  let separator = "{";
  for (const name in columns) {
    const value = columns[name];
    writer.json(`${separator}"${name}":`);
    if (typeof value === "string") writer.string(value);
    else if (Array.isArray(value)) writer.integers(value);
    else writer.json(JSON.stringify(value));
    separator = ",";
  }
  if (images) writer.json(`,"images":${stringifyJson(images, false)}`);
}

function decode(bytes: Buffer): string {
  if (isAscii(bytes)) return bytes.toString("latin1");
  if (!isUtf8(bytes)) throw new Error("The row is not UTF-8 text. Save the file as UTF-8.");
  // This takes half the time of `toString`.
  return transcode(bytes, "utf8", "utf16le").toString("utf16le");
}

function keptColumns(row: Row, line: Line, names: string[] = [], foundColumns: Set<string>): string {
  let columns = "";
  for (const name of names) {
    const present = Object.hasOwn(row, name);
    if (present) foundColumns.add(name);
    if (name === "images" && line.images) continue;
    if (Object.hasOwn(line.columns, name)) {
      if (name === "label") continue;
      throw new Error(`--keep can't take "${name}", as the output has a column of that name`);
    }
    columns += `,${JSON.stringify(name)}:${present ? stringifyJson(row[name], false) : "null"}`;
  }
  return columns;
}

function explain(error: unknown, line: number): Omit<BadRow, "bytes"> {
  const cause = describeFailure(error);
  if (!(error instanceof TemplateError) || error.file !== ROW_FILE) return { line, cause };
  // The parser counts lines from the start of the row.
  return { line: line + (error.line ?? 1) - 1, cause: cause.slice(cause.indexOf(" ") + 1) };
}

/** Latin-1 leaves every byte as it is, even in a row that is not UTF-8. */
function onOneLine(bytes: Buffer): Uint8Array {
  const text = bytes
    .toString("latin1")
    .replace(/\r$/, "")
    .replace(/\r?\n[ \t]*/g, " ");
  return new Uint8Array(Buffer.from(`${text}\n`, "latin1"));
}
