import { randomUUID } from "node:crypto";
import { mkdir, rename, rm, writeFile } from "node:fs/promises";
import { dirname } from "node:path";

export const INCOMPLETE = ".chatc-incomplete";

/** Lets `create` make a file under a name of its own, then renames it: nobody ever sees half of `path`. */
export async function createAtomically(path: string, create: (temporary: string) => Promise<void>): Promise<void> {
  await mkdir(dirname(path), { recursive: true });
  const temporary = `${path}.${randomUUID().slice(0, 8)}${INCOMPLETE}`;
  try {
    await create(temporary);
    await rename(temporary, path);
  } finally {
    await rm(temporary, { force: true });
  }
}

export function writeAtomically(path: string, data: string | AsyncIterable<Uint8Array>): Promise<void> {
  return createAtomically(path, (temporary) => writeFile(temporary, data));
}
