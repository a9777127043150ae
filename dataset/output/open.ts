import { promisify } from "node:util";
import { gzip } from "node:zlib";
import { type Write, withFile } from "./file.ts";

const GZIP_MEMBER_BYTES = 1 << 20;

/** Takes whole JSON lines. `origin` names the input that they came from. */
export type WriteLines = (lines: Uint8Array, origin: string) => Promise<void>;

/** Lets `work` write JSON lines, which are stored as the name says. The file appears only if `work` succeeds. */
export function withOutput(
  path: string,
  onTemporaryFile: ((path: string) => void) | undefined,
  work: (write: WriteLines) => Promise<void>,
): Promise<void> {
  return withFile(path, onTemporaryFile, async (write) => {
    if (/\.parquet$/i.test(path)) return (await import("./parquet.ts")).asParquet(path, write, work);
    return /\.gz$/i.test(path) ? asGzip(write, work) : work(write);
  });
}

/** Gzip's members may follow one another, so each part is packed alone. A pipe's small batches are gathered first. */
async function asGzip(write: Write, work: (write: Write) => Promise<void>): Promise<void> {
  const held: Uint8Array[] = [];
  let length = 0;
  async function flush(): Promise<void> {
    length = 0;
    await write(await promisify(gzip)(Buffer.concat(held.splice(0))));
  }
  await work(async (bytes) => {
    held.push(bytes);
    length += bytes.length;
    if (length >= GZIP_MEMBER_BYTES) await flush();
  });
  await flush();
}
