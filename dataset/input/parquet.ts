import { asyncBufferFromFile, parquetMetadataAsync, parquetSchema } from "hyparquet";
import { reasonOf } from "../../sources/disk.ts";
import type { Batch } from "../protocol.ts";
import { BatchBuilder } from "./batches.ts";
import type { Input } from "./open.ts";
import { rowWriter } from "./parquet-json.ts";
import { rowsOf } from "./parquet-pages.ts";

/** Passes a Parquet file's rows on as JSON. */
export async function openParquet(path: string): Promise<Input> {
  function damaged(cause: unknown): never {
    throw new Error(`Cannot read ${path}, which may be damaged or cut short: ${reasonOf(cause)}`, { cause });
  }
  const file = await asyncBufferFromFile(path);
  const metadata = await parquetMetadataAsync(file).catch(damaged);
  // hyparquet would round these to doubles. Without the older of their two marks, it leaves them as integers.
  for (const element of metadata.schema.filter(({ converted_type }) => converted_type === "DECIMAL")) {
    element.converted_type = undefined;
    element.logical_type = { type: "DECIMAL", scale: element.scale ?? 0, precision: element.precision ?? 0 };
  }
  const jsonOf = rowWriter(parquetSchema(metadata));
  let rowCount = 0;

  function* batchesIn(rows: unknown[]): Generator<Batch> {
    const builder = new BatchBuilder("utf8");
    for (const row of rows) {
      builder.add(jsonOf(row), ++rowCount);
      if (builder.isFull) yield { ...builder.take(), isColumnar: true };
    }
    if (!builder.isEmpty) yield { ...builder.take(), isColumnar: true };
  }

  async function* batches(): AsyncGenerator<Batch> {
    try {
      for (const group of metadata.row_groups) {
        for await (const rows of rowsOf(file, metadata, group)) yield* batchesIn(rows);
      }
    } catch (cause) {
      damaged(cause);
    }
  }

  return {
    label: path,
    unit: "row",
    batches: batches(),
    shareRead: () => rowCount / Number(metadata.num_rows),
    close() {},
  };
}
