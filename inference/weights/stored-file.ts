// Files of weights, read in pieces and without waiting, so that a graph's builder can stay synchronous.
import { closeSync, openSync, readSync, realpathSync, statSync } from "node:fs";
import { readFile } from "node:fs/promises";

export const sizeOf = (path: string): number => statSync(path).size;

/** The same for all of a file's names. */
export const identityOf = (path: string): string => realpathSync(path);

// Hashing gigabytes would slow every start. The change time catches a copy that keeps size and modification time.
export function fingerprint(path: string): string {
  const { size, mtimeNs, ctimeNs } = statSync(path, { bigint: true });
  return [size, mtimeNs, ctimeNs].join();
}

export function readBytes(path: string, position: number, length: number): ArrayBuffer {
  const [bytes, descriptor] = [new Uint8Array(length), openSync(path, "r")];
  try {
    for (let filled = 0; filled < length; ) {
      const count = readSync(descriptor, bytes, filled, length - filled, position + filled);
      if (count === 0) throw new Error("the file is cut short");
      filled += count;
    }
    return bytes.buffer;
  } finally {
    closeSync(descriptor);
  }
}

export const readWhole = (path: string): Promise<Uint8Array> => readFile(path);
