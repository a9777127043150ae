import { isAscii, isUtf8 } from "node:buffer";
import { TemplateError } from "../runtime/errors.ts";
import { stringifyJson } from "../runtime/json/dump.ts";
import { parseJson } from "../runtime/json/parse.ts";
import { describeFailure } from "../sources/failure.ts";
import { addCounts, type Counts } from "./counts.ts";
import type { RowEncoder } from "./encoder.ts";
import { LineWriter } from "./line-writer.ts";
import type { BadRow, Batch, Conversion, ConvertedBatch } from "./protocol.ts";
import { type Row, requestOf, rowOf } from "./rows.ts";

const ROW_FILE = "<row>";
const writer = new LineWriter();

/** Turns each row of a batch into a line of the output, or into a report of what is wrong with it. */
export function convertBatch(batch: Batch, encode: RowEncoder, { options, grammar }: Conversion): ConvertedBatch {
  const { spans } = batch;
  const bytes = Buffer.from(batch.bytes.buffer);
  const lengths: number[] = [];
  const badRows: BadRow[] = [];
  const counts: Counts = {};
  const foundColumns = new Set<string>();
  for (let index = 0; index < spans.length; index += 3) {
    const rowBytes = bytes.subarray(spans[index], spans[index + 1]);
    const lineStart = writer.length;
    try {
      const text = decode(rowBytes);
      if (!text.trim()) continue;
      const row = rowOf(parseJson(text, ROW_FILE), options.column);
      const rowCounts: Counts = {};
      writer.json("{");
      const length = encode(requestOf(row, options, grammar), writer, rowCounts);
      writer.json(`${keptColumns(row, options.keep, foundColumns)}}\n`);
      lengths.push(length);
      addCounts(counts, rowCounts);
    } catch (error) {
      writer.length = lineStart;
      badRows.push({ ...explain(error, spans[index + 2]), bytes: onOneLine(rowBytes) });
      if (!options.skipBad) break;
    }
  }
  return { bytes: writer.take(), lengths, badRows, counts, foundColumns };
}

function decode(bytes: Buffer): string {
  if (isAscii(bytes)) return bytes.toString("latin1");
  if (!isUtf8(bytes)) throw new Error("The row is not UTF-8 text. Save the file as UTF-8.");
  return bytes.toString();
}

function keptColumns(row: Row, names: string[] = [], foundColumns: Set<string>): string {
  let columns = "";
  for (const name of names) {
    const present = Object.hasOwn(row, name);
    if (present) foundColumns.add(name);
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
