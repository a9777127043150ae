// Where converted weights lie. `graphs/SLOT/VERSION/` is an entry, and `leases/` has a file for each process that uses a slot.
import { mkdirSync, readdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { INCOMPLETE, isAbandoned, keepAlive, temporaryNameFor } from "../../sources/atomic.ts";
import { cacheFolder } from "../../sources/cache-folder.ts";

/** In each entry: what it was made from, and its files' checksums. */
export const RECORD_FILE = "entry.json";
export const DIGEST_LENGTH = 24;
const DIGEST = new RegExp(`^[0-9a-f]{${DIGEST_LENGTH}}$`);
/** How version 0.1.0 names a folder that it is filling. The name doesn't tell whose it is. */
const OLD_PARTIAL = "partial-";
const OLD_PARTIAL_LASTS_MS = 6 * 60 * 60 * 1000;

export const graphsFolder = (): string => join(cacheFolder(), "graphs");
const leasesFolder = (): string => join(cacheFolder(), "leases");

/** What `attempt` gives, unless another process has removed its file or holds it open. A later load tries again. */
export function ifPossible<T>(attempt: () => T): T | undefined {
  try {
    return attempt();
  } catch {
    return undefined;
  }
}

export const remove = (path: string): void => rmSync(path, { recursive: true, force: true });
export const pathsIn = (folder: string): string[] =>
  (ifPossible(() => readdirSync(folder)) ?? []).map((name) => join(folder, name));
export const isPartial = (path: string): boolean => path.endsWith(INCOMPLETE) || basename(path).startsWith(OLD_PARTIAL);

/** Only real folders with our kind of name, so that a link, or what someone else keeps there, is left alone. */
export function slotFolders(): string[] {
  const found = ifPossible(() => readdirSync(graphsFolder(), { withFileTypes: true })) ?? [];
  return found
    .filter((one) => one.isDirectory() && DIGEST.test(one.name))
    .map(({ name }) => join(graphsFolder(), name));
}

function hasLostItsOwner(partial: string): boolean {
  // Writing to a file doesn't change its folder's time.
  const writtenAt = Math.max(...[partial, ...pathsIn(partial)].map((path) => statSync(path).mtimeMs));
  return partial.endsWith(INCOMPLETE) ? isAbandoned(partial, writtenAt) : Date.now() - writtenAt > OLD_PARTIAL_LASTS_MS;
}

/** In every slot, since a model whose conversion was killed may never be loaded again. */
export function clearKilledRuns(): void {
  const temporaries = [graphsFolder(), leasesFolder()].flatMap(pathsIn).filter(isLease);
  for (const partial of [...temporaries, ...slotFolders().flatMap(pathsIn).filter(isPartial)]) {
    ifPossible(() => hasLostItsOwner(partial) && remove(partial));
  }
}

/** A lease is named as a temporary file is, which tells whether its process lives. */
const isLease = (path: string): boolean => path.endsWith(INCOMPLETE) && DIGEST.test(basename(path).split(".")[0]);
const leased = new Set<string>();

/** Marks a slot as in use until this process ends. A cache that can't be written to needs no lease. */
export function lease(slot: string): void {
  if (leased.has(slot)) return;
  leased.add(slot);
  ifPossible(() => {
    const path = temporaryNameFor(join(leasesFolder(), basename(slot)));
    mkdirSync(leasesFolder(), { recursive: true });
    writeFileSync(path, "");
    keepAlive(path);
  });
}

/** Whether a live process has loaded the slot's entry, or is building one. */
export function isInUse(slot: string): boolean {
  const leases = pathsIn(leasesFolder()).filter((path) => basename(path).startsWith(`${basename(slot)}.`));
  return [...leases, ...pathsIn(slot).filter(isPartial)].some((path) => ifPossible(() => !hasLostItsOwner(path)));
}
