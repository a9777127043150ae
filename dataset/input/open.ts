import { createReadStream } from "node:fs";
import { stat } from "node:fs/promises";
import { pipeline, type Readable } from "node:stream";
import { createGunzip } from "node:zlib";
import { reasonOf } from "../../sources/disk.ts";
import type { Batch } from "../protocol.ts";
import { BATCH_BYTES, batchesOf } from "./batches.ts";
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

/** A list, or an object that is spread over lines. */
const SPREAD_OVER_LINES = /^\s*(\[|\{[ \t\r]*\n)/;
/** Enough of the input to tell its format. */
const ENOUGH_TO_TELL = /\S.{3}/s;
const MAX_HEAD_BYTES = 65536;

async function* chunksOf(stream: Readable, label: string): AsyncGenerator<Buffer> {
  try {
    yield* stream;
  } catch (cause) {
    throw unreadable(label, cause as Error);
  }
}

function unreadable(label: string, cause: NodeJS.ErrnoException): Error {
  // zlib numbers its errors as the system does, with other meanings.
  const reason = cause.code?.startsWith("Z_") ? cause.message : reasonOf(cause);
  return new Error(`Cannot read ${label}: ${reason}`, { cause });
}

async function readHead(chunks: AsyncIterator<Buffer>): Promise<Buffer> {
  let head = Buffer.alloc(0);
  while (head.length < MAX_HEAD_BYTES && !ENOUGH_TO_TELL.test(head.toString())) {
    const { done, value } = await chunks.next();
    if (done) break;
    head = Buffer.concat([head, value]);
  }
  return head;
}

/** Opens a file, or standard input for "-". Its first bytes tell the format, since a pipe has no name. */
export async function openInput(path: string): Promise<Input> {
  const label = path === "-" ? "standard input" : path;
  const file = path === "-" ? undefined : createReadStream(path, { highWaterMark: BATCH_BYTES });
  const stream = file && /\.gz$/i.test(path) ? pipeline(file, createGunzip(), () => {}) : (file ?? process.stdin);
  const close = (): void => void stream.destroy();
  try {
    const chunks = chunksOf(stream, label);
    const head = await readHead(chunks);
    const size = file ? (await stat(path)).size : 0;
    const start = head.toString("utf8", 0, MAX_HEAD_BYTES);
    if (start.startsWith("PAR1")) {
      if (!size || stream !== file)
        throw new Error(`${label} is Parquet, which can't be streamed. Name the file itself.`);
      close();
      return await (await import("./parquet.ts")).openParquet(path);
    }
    checkIsText(head, label);
    const splitter = SPREAD_OVER_LINES.test(start) ? new ValueSplitter(label) : new LineSplitter();
    const batches = batchesOf(head.subarray(start.startsWith("\ufeff") ? 3 : 0), chunks, splitter, label);
    return { label, unit: "line", batches, shareRead: file && size ? () => file.bytesRead / size : undefined, close };
  } catch (error) {
    close();
    throw error;
  }
}

/** JSON has no zero byte, while UTF-16 and compressed files soon have one. */
function checkIsText(head: Buffer, label: string): void {
  if (!head.subarray(0, 16).includes(0)) return;
  throw new Error(`${label} is not UTF-8 text or Parquet. Save it as UTF-8, or unpack it if it is compressed.`);
}
