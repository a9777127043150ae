import { createHash } from "node:crypto";
import { existsSync, mkdirSync, mkdtempSync, readdirSync, renameSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { cacheFolder } from "../../sources/cache-folder.ts";

const PARTIAL = "partial-";
const ABANDONED_AFTER_MS = 6 * 60 * 60 * 1000;

export interface CacheEntry {
  /** What is cached. A slot keeps only its newest version, so retraining a model doesn't fill the disk. */
  slot: unknown;
  version: unknown;
  files: readonly string[];
}

function digest(value: unknown): string {
  return createHash("sha256").update(JSON.stringify(value)).digest("hex").slice(0, 24);
}

function removeOutdated(slot: string, current: string): void {
  for (const name of readdirSync(slot)) {
    const path = join(slot, name);
    try {
      const mayBeBuilding = name.startsWith(PARTIAL) && Date.now() - statSync(path).mtimeMs < ABANDONED_AFTER_MS;
      if (path !== current && !mayBeBuilding) rmSync(path, { recursive: true, force: true });
    } catch {
      // Another process has it open or has removed it; a later load tries again.
    }
  }
}

/** The entry's folder. If it is absent, `fill` writes it under another name and it appears whole or not at all. */
export function cachedFolder(entry: CacheEntry, fill: (folder: string) => void): string {
  const slot = join(cacheFolder(), "graphs", digest(entry.slot));
  const folder = join(slot, digest(entry.version));
  const complete = (): boolean => entry.files.every((file) => existsSync(join(folder, file)));
  if (!complete()) {
    let partial: string;
    try {
      mkdirSync(slot, { recursive: true });
      partial = mkdtempSync(join(slot, PARTIAL));
    } catch (cause) {
      throw new Error(`Can't write to the graph cache ${slot}. Set CHATC_CACHE to a writable folder.`, { cause });
    }
    try {
      fill(partial);
      if (!complete()) rmSync(folder, { recursive: true, force: true });
      renameSync(partial, folder);
    } catch (error) {
      // A process that got there first has built the same thing.
      if (!complete()) throw error;
    } finally {
      rmSync(partial, { recursive: true, force: true });
    }
  }
  removeOutdated(slot, folder);
  return folder;
}
