// Single files on this machine.
import { createReadStream, type Stats } from "node:fs";
import { readFile, stat } from "node:fs/promises";
import { buffer } from "node:stream/consumers";
import { getSystemErrorMap } from "node:util";
import { ModelError } from "../workers/model-error.ts";
import type { ByteRange } from "./files.ts";
import { type Config, parseJsonObject } from "./json.ts";
import { decodeText } from "./text.ts";

/** Undefined where nothing can be reached under that name. */
export const statOf = (path: string): Promise<Stats | undefined> => stat(path).catch(() => undefined);

/** Why an operation failed, in words: Node's own messages give a code and a system call, or just "fetch failed". */
export function reasonOf(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  if (error.cause) return reasonOf(error.cause);
  const { errno, code }: NodeJS.ErrnoException = error;
  return getSystemErrorMap().get(errno ?? 0)?.[1] ?? (error.message || code || error.name);
}

export function unreadable(label: string): (cause: unknown) => never {
  return (cause) => {
    throw new ModelError("not-found", `Cannot read ${label}: ${reasonOf(cause)}`, { cause });
  };
}

export function readBytes(path: string, label = path, range?: ByteRange): Promise<Uint8Array> {
  const bytes = range ? buffer(createReadStream(path, { start: range[0], end: range[1] - 1 })) : readFile(path);
  return bytes.catch(unreadable(label));
}

export async function readText(path: string, label = path): Promise<string> {
  return decodeText(await readBytes(path, label), label);
}

export async function readJsonObject(path: string): Promise<Config> {
  return parseJsonObject(await readText(path), path);
}
