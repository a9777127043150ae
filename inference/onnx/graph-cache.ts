import { createCipheriv, createHash } from "node:crypto";
import { closeSync, mkdirSync, openSync, readFileSync, readSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { temporaryNameFor } from "../../sources/atomic.ts";
import { reasonOf } from "../../sources/disk.ts";
import {
  clearKilledRuns,
  DIGEST_LENGTH,
  graphsFolder,
  ifPossible,
  isPartial,
  lease,
  pathsIn,
  RECORD_FILE,
  remove,
} from "./graph-cache-layout.ts";

/** Small enough to stay in the processor's cache between being read and being summed. */
const PIECE_BYTES = 1 << 18;

export interface CacheEntry {
  /**
   * What is cached: the paths of the source files, their precision, and for GGUF the width of the codes that are kept. A slot
   * keeps only its newest version, so retraining a model doesn't fill the disk.
   */
  slot: unknown;
  version: unknown;
  files: readonly string[];
}

function digest(value: unknown): string {
  return createHash("sha256").update(JSON.stringify(value)).digest("hex").slice(0, DIGEST_LENGTH);
}

/**
 * GMAC under a fixed key is the fastest checksum that Node has, several times as fast as SHA-1. It finds damage, not forgery.
 */
function checksumOf(path: string): string {
  const mac = createCipheriv("aes-128-gcm", new Uint8Array(16), new Uint8Array(12));
  const [piece, descriptor] = [new Uint8Array(PIECE_BYTES), openSync(path, "r")];
  try {
    for (let count = readSync(descriptor, piece); count; count = readSync(descriptor, piece)) {
      mac.setAAD(piece.subarray(0, count));
    }
  } finally {
    closeSync(descriptor);
  }
  mac.final();
  return mac.getAuthTag().toString("hex");
}

function recordOf(folder: string, { slot, files }: CacheEntry): string {
  return JSON.stringify({
    slot,
    checksums: Object.fromEntries(files.map((file) => [file, checksumOf(join(folder, file))])),
  });
}

function isWhole(folder: string, entry: CacheEntry): boolean {
  return ifPossible(() => readFileSync(join(folder, RECORD_FILE), "utf8") === recordOf(folder, entry)) ?? false;
}

function build(folder: string, entry: CacheEntry, fill: (folder: string) => void): void {
  const partial = temporaryNameFor(folder);
  try {
    mkdirSync(partial, { recursive: true });
    fill(partial);
    writeFileSync(join(partial, RECORD_FILE), recordOf(partial, entry), { flush: true });
    if (isWhole(folder, entry)) return;
    remove(folder);
    renameSync(partial, folder);
  } catch (cause) {
    // A process that got there first has built the same thing.
    if (isWhole(folder, entry)) return;
    if (!/^(?:mkdir|write|fsync|rename)$/.test((cause as NodeJS.ErrnoException).syscall ?? "")) throw cause;
    const remedy = "Set CHATC_CACHE to a writable folder with room.";
    throw new Error(`Can't write to the graph cache ${folder}: ${reasonOf(cause)}. ${remedy}`, { cause });
  } finally {
    ifPossible(() => remove(partial));
  }
}

/**
 * The entry's folder. If it is absent, or one of its files has gone or changed by a byte, `fill` writes it under
 * another name and it appears whole or not at all.
 */
export function cachedFolder(entry: CacheEntry, fill: (folder: string) => void): string {
  const slot = join(graphsFolder(), digest(entry.slot));
  const folder = join(slot, digest(entry.version));
  lease(slot);
  // First, since what a killed run left may be taking the room that this one needs.
  clearKilledRuns();
  if (!isWhole(folder, entry)) build(folder, entry, fill);
  for (const path of pathsIn(slot)) if (path !== folder && !isPartial(path)) ifPossible(() => remove(path));
  return folder;
}
