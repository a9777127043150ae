import type { Batch } from "../protocol.ts";

export const BATCH_BYTES = 1 << 19;
const MAX_ROW_MEGABYTES = 128;

/** Finds the rows of a stream without parsing them. Offsets count from the start of the stream. */
export interface Splitter {
  /** Where the unfinished row starts. No byte before it is needed again. */
  readonly start: number;
  readonly startLine: number;
  /** The spans of the rows that end in this chunk, which lies at `offset`. */
  split(chunk: Buffer, offset: number): number[];
  /** The span of a last row that only the stream's end closes. */
  end(offset: number): number[];
}

/** Bytes in a buffer of their own, which can be handed to another thread. */
function joinInOwnBuffer(pieces: Uint8Array[]): Uint8Array<ArrayBuffer> {
  const bytes = Buffer.allocUnsafeSlow(pieces.reduce((sum, piece) => sum + piece.length, 0));
  let length = 0;
  for (const piece of pieces) {
    bytes.set(piece, length);
    length += piece.length;
  }
  return bytes;
}

export function checkRowLength(length: number, label: string, line: number): void {
  if (length > MAX_ROW_MEGABYTES * 1e6)
    throw new Error(`${label}, line ${line}: The row is over ${MAX_ROW_MEGABYTES} MB`);
}

/** Gathers the rows that a reader of another format has put into JSON. */
export class BatchBuilder {
  private readonly pieces: Buffer[] = [];
  private readonly spans: number[] = [];
  private length = 0;

  constructor(private readonly encoding: "utf8" | "latin1") {}

  get isEmpty(): boolean {
    return !this.length;
  }

  get isFull(): boolean {
    return this.length >= BATCH_BYTES;
  }

  add(json: string, line: number): void {
    const piece = Buffer.from(json, this.encoding);
    this.pieces.push(piece);
    this.spans.push(this.length, this.length + piece.length, line);
    this.length += piece.length;
  }

  take(): Batch {
    this.length = 0;
    return { bytes: joinInOwnBuffer(this.pieces.splice(0)), spans: this.spans.splice(0) };
  }
}

/** A batch for each chunk in which a row ends, so a slow pipe gets its answers as it goes. */
export async function* batchesOf(
  head: Buffer,
  rest: AsyncIterator<Buffer>,
  splitter: Splitter,
  label: string,
): AsyncGenerator<Batch> {
  let held: Buffer[] = [];
  let heldFrom = 0;
  let offset = 0;
  const batchOf = (spans: number[]): Batch => ({
    bytes: joinInOwnBuffer(held),
    spans: spans.map((value, index) => (index % 3 === 2 ? value : value - heldFrom)),
  });
  for (let chunk: Buffer | undefined = head; chunk; chunk = (await rest.next()).value) {
    held.push(chunk);
    const spans = splitter.split(chunk, offset);
    if (spans.length) yield batchOf(spans);
    if (splitter.start >= offset) {
      held = [chunk.subarray(splitter.start - offset)];
      heldFrom = splitter.start;
    }
    offset += chunk.length;
    checkRowLength(offset - heldFrom, label, splitter.startLine);
  }
  const spans = splitter.end(offset);
  if (spans.length) yield batchOf(spans);
}
