import { fstatSync, type Stats, statSync } from "node:fs";
import { open, realpath } from "node:fs/promises";
import { resolve } from "node:path";
import { createAtomically } from "../sources/atomic.ts";
import { reasonOf } from "../sources/disk.ts";

export type Write = (bytes: Uint8Array) => Promise<void>;

function statsOf(path: string, standardStream: number): Stats | undefined {
  try {
    return path === "-" ? fstatSync(standardStream) : statSync(path);
  } catch {
    // Opening the file reports why.
    return undefined;
  }
}

/** Refuses to write over an input or another output, under any name: a link, or a redirected standard stream. */
export function checkDistinct(inputs: string[], outputs: string[]): void {
  function identify(path: string, standardStream: number): string | undefined {
    const stats = statsOf(path, standardStream);
    return stats ? (stats.isFile() ? `${stats.dev}:${stats.ino}` : undefined) : resolve(path);
  }
  const roles = new Map(inputs.map((path) => [identify(path, 0), "an input"]));
  for (const path of outputs) {
    const identity = identify(path, 1);
    const role = identity && roles.get(identity);
    if (role) throw new Error(`${path === "-" ? "Standard output" : path} is also ${role}. Choose another file.`);
    roles.set(identity, "the output");
  }
}

const writeStandardOutput: Write = (bytes) =>
  new Promise((done, fail) => process.stdout.write(bytes, (error) => (error ? fail(error) : done())));

/** Lets `work` write to a file, or to standard output for "-". The file gets its name only if `work` succeeds. */
export async function withOutput(
  path: string,
  onTemporaryFile: ((path: string) => void) | undefined,
  work: (write: Write) => Promise<void>,
): Promise<void> {
  if (path === "-") return work(writeStandardOutput);

  async function writeTo(destination: string): Promise<void> {
    const file = await open(destination, "w", stats?.mode);
    await work((bytes) => file.writeFile(bytes)).finally(() => file.close());
  }

  const stats = statsOf(path, 1);
  try {
    // A device or a named pipe must not be replaced.
    if (stats && !stats.isFile()) return await writeTo(path);
    await createAtomically(stats ? await realpath(path) : path, (temporary) => {
      onTemporaryFile?.(temporary);
      return writeTo(temporary);
    });
  } catch (cause) {
    // The input's own failures have been put in words already.
    throw (cause as NodeJS.ErrnoException).syscall
      ? new Error(`Cannot write ${path}: ${reasonOf(cause)}`, { cause })
      : cause;
  }
}
