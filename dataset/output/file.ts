import { open, realpath } from "node:fs/promises";
import { clearAbandoned, createAtomically, keepAlive } from "../../sources/atomic.ts";
import { reasonOf, statOf } from "../../sources/disk.ts";

export type Write = (bytes: Uint8Array) => Promise<void>;

const writeStandardOutput: Write = (bytes) =>
  new Promise((done, fail) => process.stdout.write(bytes, (error) => (error ? fail(error) : done())));

/** Lets `work` write to a file, or to standard output for "-". The file gets its name only if `work` succeeds. */
export async function withFile(
  path: string,
  onTemporaryFile: ((path: string) => void) | undefined,
  work: (write: Write) => Promise<void>,
): Promise<void> {
  if (path === "-") return work(writeStandardOutput);

  async function writeTo(destination: string): Promise<void> {
    const file = await open(destination, "w", stats?.mode);
    await work((bytes) => file.writeFile(bytes)).finally(() => file.close());
  }

  const stats = await statOf(path);
  try {
    // A device or a named pipe must not be replaced.
    if (stats && !stats.isFile()) return await writeTo(path);
    const target = stats ? await realpath(path) : path;
    await clearAbandoned(target);
    await createAtomically(target, (temporary) => {
      onTemporaryFile?.(temporary);
      return writeTo(temporary).finally(keepAlive(temporary));
    });
  } catch (cause) {
    // The input's own failures have been put in words already.
    throw (cause as NodeJS.ErrnoException).syscall
      ? new Error(`Cannot write ${path}: ${reasonOf(cause)}`, { cause })
      : cause;
  }
}
