import { isUtf8 } from "node:buffer";
import { readFile } from "node:fs/promises";
import { getSystemErrorMap } from "node:util";

/** The one place where bytes become text. A byte-order mark is dropped. */
export function decodeText(bytes: Uint8Array, label: string): string {
  // UTF-16 with no byte-order mark can be valid UTF-8, but one of its first two bytes is zero.
  if (!isUtf8(bytes) || bytes.subarray(0, 2).includes(0))
    throw new Error(`${label} is not UTF-8 text. Save it as UTF-8.`);
  return new TextDecoder().decode(bytes);
}

export async function readText(path: string, label = path): Promise<string> {
  const bytes = await readFile(path).catch((cause: unknown) => {
    throw new Error(`Cannot read ${label}: ${reasonOf(cause)}`, { cause });
  });
  return decodeText(bytes, label);
}

/** Why an operation failed, in words: Node's own messages give a code and a system call, or just "fetch failed". */
export function reasonOf(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  if (error.cause) return reasonOf(error.cause);
  const { errno, code } = error as NodeJS.ErrnoException;
  return getSystemErrorMap().get(errno ?? 0)?.[1] ?? (error.message || code || error.name);
}
