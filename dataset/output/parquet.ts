import { type FileHandle, open, rm } from "node:fs/promises";
import { ByteWriter, ParquetWriter } from "hyparquet-writer";
import { parseJson } from "../../runtime/json/parse.ts";
import { temporaryNameFor } from "../../sources/atomic.ts";
import type { Write } from "./file.ts";
import type { WriteLines } from "./open.ts";
import { ParquetColumn } from "./parquet-column.ts";

/** Of JSON. The writer takes about thirty times this in memory for lists of ids. */
const ROW_GROUP_BYTES = 4 << 20;

function* rowsIn(lines: Uint8Array): Generator<unknown> {
  const bytes = Buffer.from(lines.buffer, lines.byteOffset, lines.length);
  for (let start = 0, end = bytes.indexOf(0x0a); end >= 0; start = end + 1, end = bytes.indexOf(0x0a, start)) {
    yield parseJson(bytes.toString("utf8", start, end));
  }
}

/**
 * Turns the JSON lines that `work` writes into Parquet. Any row may bring a new column, or the first value of one that
 * was null, so the lines wait on the disk beside `path` until their types are known.
 */
export async function asParquet(path: string, write: Write, work: (write: WriteLines) => Promise<void>): Promise<void> {
  const spoolPath = temporaryNameFor(path);
  const spool = await open(spoolPath, "wx+");
  try {
    // With no name, it goes when the process does.
    await rm(spoolPath);
    const table = new ParquetColumn();
    const groupLengths = [0];
    let rowCount = 0;
    await work(async (lines, origin) => {
      for (const row of rowsIn(lines)) table.widen(row, `output row ${++rowCount} (from ${origin})`);
      if (groupLengths[groupLengths.length - 1] >= ROW_GROUP_BYTES) groupLengths.push(0);
      groupLengths[groupLengths.length - 1] += lines.length;
      await spool.writeFile(lines);
    });
    await writeGroups(spool, groupLengths, table, write);
  } finally {
    await spool.close();
  }
}

async function writeGroups(spool: FileHandle, lengths: number[], table: ParquetColumn, write: Write): Promise<void> {
  const writer = new ByteWriter();
  async function flush(): Promise<void> {
    await write(writer.getBytes());
    writer.index = 0;
  }
  const schema = [{ name: "schema", num_children: table.fields.size }, ...table.fieldSchemas()];
  // Statistics would keep two whole texts of each row group in memory.
  const parquet = new ParquetWriter({ writer, schema, statistics: false });
  let position = 0;
  for (const length of lengths) {
    const { buffer, bytesRead } = await spool.read(Buffer.allocUnsafe(length), 0, length, position);
    if (bytesRead < length) throw new Error("The disk gave back less than was written to it");
    position += length;
    const rows = Array.from(rowsIn(buffer), (row) => table.cast(row) as Record<string, unknown>);
    const columnData = [...table.fields.keys()].map((name) => ({ name, data: rows.map((row) => row[name]) }));
    await parquet.write({ columnData, rowGroupSize: rows.length });
    await flush();
  }
  await parquet.finish();
  await flush();
}
