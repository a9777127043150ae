import { closeSync, fsyncSync, openSync, writeFileSync } from "node:fs";
import { basename } from "node:path";
import type { Extent } from "./graph.ts";

// ONNX Runtime maps external data into memory, and its kernels want aligned addresses.
const ALIGNMENT = 4096;

/** The file of external data beside a graph. Keeping weights here avoids protobuf's limit of 2 GB. */
export class DataFile {
  readonly #descriptor: number;
  readonly #location: string;
  #size = 0;

  constructor(path: string) {
    this.#descriptor = openSync(path, "wx");
    this.#location = basename(path);
  }

  /** Writes one tensor, a piece at a time. */
  append(pieces: Iterable<NodeJS.ArrayBufferView>): Extent {
    this.#write(new Uint8Array((ALIGNMENT - (this.#size % ALIGNMENT)) % ALIGNMENT));
    const offset = this.#size;
    for (const piece of pieces) this.#write(piece);
    return { location: this.#location, offset, length: this.#size - offset };
  }

  close(): void {
    try {
      fsyncSync(this.#descriptor);
    } finally {
      closeSync(this.#descriptor);
    }
  }

  #write(piece: NodeJS.ArrayBufferView): void {
    writeFileSync(this.#descriptor, piece);
    this.#size += piece.byteLength;
  }
}
