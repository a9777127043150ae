import { createHash } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { INCOMPLETE, isAbandoned, temporaryNameFor } from "../../sources/atomic.ts";
import { cacheFolder } from "../../sources/cache-folder.ts";
import { reasonOf } from "../../sources/disk.ts";

const SIZES_FILE = "sizes.json";
/** How version 0.1.0 names a folder that it is filling. The name doesn't tell whose it is. */
const OLD_PARTIAL = "partial-";
const OLD_PARTIAL_LASTS_MS = 6 * 60 * 60 * 1000;

export interface CacheEntry {
  /** What is cached. A slot keeps only its newest version, so retraining a model doesn't fill the disk. */
  slot: unknown;
  version: unknown;
  files: readonly string[];
}

function digest(value: unknown): string {
  return createHash("sha256").update(JSON.stringify(value)).digest("hex").slice(0, 24);
}

/** What `attempt` gives, unless another process has removed its file or holds it open. A later load tries again. */
function ifPossible<T>(attempt: () => T): T | undefined {
  try {
    return attempt();
  } catch {
    return undefined;
  }
}

const remove = (path: string): void => rmSync(path, { recursive: true, force: true });
const pathsIn = (folder: string): string[] => (ifPossible(() => readdirSync(folder)) ?? []).map((n) => join(folder, n));
const isPartial = (path: string): boolean => path.endsWith(INCOMPLETE) || basename(path).startsWith(OLD_PARTIAL);

function hasLostItsWriter(partial: string): boolean {
  // Writing to a file doesn't change its folder's time.
  const writtenAt = Math.max(...[partial, ...pathsIn(partial)].map((path) => statSync(path).mtimeMs));
  return partial.endsWith(INCOMPLETE) ? isAbandoned(partial, writtenAt) : Date.now() - writtenAt > OLD_PARTIAL_LASTS_MS;
}

/** In every slot, since a model whose conversion was killed may never be loaded again. */
function clearKilledRuns(graphs: string): void {
  for (const partial of pathsIn(graphs).flatMap(pathsIn).filter(isPartial)) {
    ifPossible(() => hasLostItsWriter(partial) && remove(partial));
  }
}

function sizesOf(folder: string, files: readonly string[]): string {
  return JSON.stringify(Object.fromEntries(files.map((file) => [file, statSync(join(folder, file)).size])));
}

function isWhole(folder: string, files: readonly string[]): boolean {
  return ifPossible(() => readFileSync(join(folder, SIZES_FILE), "utf8") === sizesOf(folder, files)) ?? false;
}

function build(folder: string, files: readonly string[], fill: (folder: string) => void): void {
  const partial = temporaryNameFor(folder);
  try {
    mkdirSync(partial, { recursive: true });
    fill(partial);
    writeFileSync(join(partial, SIZES_FILE), sizesOf(partial, files), { flush: true });
    if (!isWhole(folder, files)) remove(folder);
    renameSync(partial, folder);
  } catch (cause) {
    // A process that got there first has built the same thing.
    if (isWhole(folder, files)) return;
    if (!/^(?:mkdir|write|fsync|rename)$/.test((cause as NodeJS.ErrnoException).syscall ?? "")) throw cause;
    const remedy = "Set CHATC_CACHE to a writable folder with room.";
    throw new Error(`Can't write to the graph cache ${folder}: ${reasonOf(cause)}. ${remedy}`, { cause });
  } finally {
    ifPossible(() => remove(partial));
  }
}

/**
 * The entry's folder. If it is absent, or one of its files has gone or changed its length, `fill` writes it under
 * another name and it appears whole or not at all.
 */
export function cachedFolder(entry: CacheEntry, fill: (folder: string) => void): string {
  const graphs = join(cacheFolder(), "graphs");
  const slot = join(graphs, digest(entry.slot));
  const folder = join(slot, digest(entry.version));
  // First, since what a killed run left may be taking the room that this one needs.
  clearKilledRuns(graphs);
  if (!isWhole(folder, entry.files)) build(folder, entry.files, fill);
  for (const path of pathsIn(slot)) if (path !== folder && !isPartial(path)) ifPossible(() => remove(path));
  return folder;
}
