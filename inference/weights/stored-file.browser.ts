// A path is the URL of a blob, which a worker can read without waiting once it holds it.
import type * as OnDisk from "./stored-file.ts";

declare const FileReaderSync: new () => { readAsArrayBuffer(blob: Blob): ArrayBuffer };

const held = new Map<string, Blob>();
const blobAt = (path: string): Blob => held.get(path) as Blob;

export async function holdFiles(paths: string[]): Promise<void> {
  for (const path of paths) held.set(path, await (await fetch(path)).blob());
}

export const sizeOf: typeof OnDisk.sizeOf = (path) => blobAt(path).size;
export const identityOf: typeof OnDisk.identityOf = (path) => path;
export const fingerprint: typeof OnDisk.fingerprint = (path) => path;

export const readBytes: typeof OnDisk.readBytes = (path, position, length) => {
  if (position + length > sizeOf(path)) throw new Error("the file is cut short");
  return new FileReaderSync().readAsArrayBuffer(blobAt(path).slice(position, position + length));
};

export const readWhole: typeof OnDisk.readWhole = async (path) =>
  new Uint8Array(await (await fetch(path.split("#")[0])).arrayBuffer());
