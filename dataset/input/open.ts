import { createReadStream } from "node:fs";
import { pipeline, type Readable } from "node:stream";
import { createGunzip } from "node:zlib";
import { reasonOf, statOf } from "../../sources/disk.ts";
import type { Batch } from "../protocol.ts";
import { BATCH_BYTES, batchesOf } from "./batches.ts";
import { ARROW_FILE_MARK, formatOf, isEnoughToTell, withoutMark } from "./format.ts";
import { LineSplitter } from "./lines.ts";
import { ValueSplitter } from "./values.ts";

export interface Input {
  label: string;
  /** What the number in a report counts. */
  unit: "line" | "row";
  batches: AsyncIterable<Batch>;
  /** From 0 to 1. Absent where the size is unknown. */
  shareRead?(): number;
  close(): void;
}

type Chunks = AsyncGenerator<Buffer>;

const MAX_HEAD_BYTES = 65536;

async function* chunksOf(stream: Readable, label: string): Chunks {
  try {
    yield* stream;
  } catch (cause) {
    // zlib numbers its errors as the system does, with other meanings.
    const { code, message } = cause as NodeJS.ErrnoException;
    throw new Error(`Cannot read ${label}: ${code?.startsWith("Z_") ? message : reasonOf(cause)}`, { cause });
  }
}

async function* rejoined(head: Buffer, rest: Chunks): Chunks {
  yield head;
  yield* rest;
}

const startOf = (head: Buffer): string => head.toString("latin1", 0, MAX_HEAD_BYTES);

async function readHead(chunks: Chunks): Promise<Buffer> {
  let head = Buffer.alloc(0);
  while (head.length < MAX_HEAD_BYTES && !isEnoughToTell(startOf(head))) {
    const { done, value } = await chunks.next();
    if (done) break;
    head = Buffer.concat([head, value]);
  }
  return head;
}

/** Opens a file, or standard input for "-". */
export async function openInput(path: string, flaggedColumns?: string[]): Promise<Input> {
  const label = path === "-" ? "standard input" : path;
  const size = path === "-" ? 0 : (await statOf(path))?.size;
  const file = path === "-" ? undefined : createReadStream(path, { highWaterMark: BATCH_BYTES });
  const streams: Readable[] = [file ?? process.stdin];
  function close(): void {
    for (const stream of streams) stream.destroy();
  }
  const common = { label, shareRead: file && size ? () => file.bytesRead / size : undefined, close };

  async function read(stream: Readable): Promise<Input> {
    const chunks = chunksOf(stream, label);
    const head = await readHead(chunks);
    const start = startOf(head);
    const text = head.subarray(start.length - withoutMark(start).length);
    const format = formatOf(start, path);
    const isPacked = streams.length > 1;
    if (format === "gzip" && !isPacked) {
      streams.push(pipeline(rejoined(head, chunks), createGunzip({ chunkSize: BATCH_BYTES }), () => {}));
      return read(streams[1]);
    }
    switch (format) {
      case "json-lines":
        return { ...common, unit: "line", batches: batchesOf(text, chunks, new LineSplitter(), label) };
      case "json-values":
        return { ...common, unit: "line", batches: batchesOf(text, chunks, new ValueSplitter(label), label) };
      case "csv": {
        const { csvBatches } = await import("./csv.ts");
        return { ...common, unit: "line", batches: csvBatches(text, chunks, label, flaggedColumns) };
      }
      case "arrow": {
        const { arrowBatches } = await import("./arrow.ts");
        // Arrow's file format is its stream format between a mark and an index.
        const stream = head.subarray(start.startsWith(ARROW_FILE_MARK) ? ARROW_FILE_MARK.length : 0);
        return { ...common, unit: "row", batches: arrowBatches(rejoined(stream, chunks), label) };
      }
      case "parquet":
        if (!size || isPacked) throw new Error(`${label} is Parquet, which can't be streamed. Name the file itself.`);
        close();
        return (await import("./parquet.ts")).openParquet(path);
      default:
        throw new Error(
          `${label} is not UTF-8 text or Parquet. Save it as UTF-8, unpack it if it is compressed, or export it as CSV if it is a workbook.`,
        );
    }
  }

  return read(streams[0]).catch((error: unknown) => {
    close();
    throw error;
  });
}
