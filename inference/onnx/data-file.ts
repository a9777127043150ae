import { closeSync, fsyncSync, openSync, readFileSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Extent, Graph } from "./graph.ts";

export const DATA_FILE = "model.onnx.data";
export const INDEX_FILE = "index.json";
// ONNX Runtime maps external data into memory, and its kernels want aligned addresses.
const ALIGNMENT = 4096;
const REPORT_INTERVAL_MS = 100;

/** The external data of graphs. Keeping weights here avoids protobuf's limit of 2 GB. */
export interface DataFile {
  /** Where the tensor of that name lies. A file that is being written takes it from `pieces`. */
  place(name: string, pieces: Iterable<NodeJS.ArrayBufferView>): Extent;
}

export type OnWritten = (loaded: number, total: number) => void;

/** Takes no piece, so nothing is read for it. */
const NOWHERE: DataFile = { place: () => ({ location: DATA_FILE, offset: 0, length: 0 }) };

/** Writes into `folder` the tensors that `fill` places, a piece at a time, and their index. */
export function writeDataFile(folder: string, fill: (data: DataFile) => Graph, onWritten?: OnWritten): void {
  const total = fill(NOWHERE).externalBytes;
  const descriptor = openSync(join(folder, DATA_FILE), "wx");
  const index: Record<string, Extent> = {};
  let size = 0;
  let reportDue = 0;

  function write(piece: NodeJS.ArrayBufferView): void {
    // The padding between tensors isn't in the total.
    if (performance.now() >= reportDue && size < total) {
      onWritten?.(size, total);
      reportDue = performance.now() + REPORT_INTERVAL_MS;
    }
    writeFileSync(descriptor, piece);
    size += piece.byteLength;
  }

  try {
    fill({
      place(name, pieces) {
        write(new Uint8Array((ALIGNMENT - (size % ALIGNMENT)) % ALIGNMENT));
        const offset = size;
        for (const piece of pieces) write(piece);
        index[name] = { location: DATA_FILE, offset, length: size - offset };
        return index[name];
      },
    });
    fsyncSync(descriptor);
  } finally {
    closeSync(descriptor);
  }
  writeFileSync(join(folder, INDEX_FILE), JSON.stringify(index), { flush: true });
  onWritten?.(total, total);
}

export function openDataFile(folder: string): DataFile & { has(name: string): boolean } {
  const index: Record<string, Extent> = JSON.parse(readFileSync(join(folder, INDEX_FILE), "utf8"));
  return { place: (name) => index[name], has: (name) => name in index };
}

/** Zeros for any number of tensors to start from, in a file that takes no room where files can be sparse. */
export function zerosIn(folder: string, length: number): Extent {
  const location = `zeros-${length}`;
  const path = join(folder, location);
  if (statSync(path, { throwIfNoEntry: false })?.size !== length) {
    writeFileSync(path, "", { flag: "a" });
    truncateSync(path, length);
  }
  return { location, offset: 0, length };
}
