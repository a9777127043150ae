// Lists and removes converted weights, for `chatc cache`.
import { lstatSync, readFileSync, realpathSync, renameSync } from "node:fs";
import { basename, dirname, join, resolve, sep } from "node:path";
import { temporaryNameFor } from "../../sources/atomic.ts";
import {
  clearKilledRuns,
  ifPossible,
  isInUse,
  pathsIn,
  RECORD_FILE,
  remove,
  slotFolders,
} from "./graph-cache-layout.ts";

export interface CachedModel {
  id: string;
  folder: string;
  bytes: number;
  isInUse: boolean;
  /** A Hub id, a folder or a file, and then an adapter's. None is known of an entry that is unfinished or an older release's. */
  sources: string[];
  precision?: string;
}

const ID_LENGTH = 8;
const IN_HUB_CACHE = /[\\/]models--([^\\/]+)[\\/]/;

/** A link counts as itself, and a sparse file as the room that it takes. */
function bytesUnder(path: string): number {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  if (stats?.isDirectory()) return pathsIn(path).reduce((sum, inner) => sum + bytesUnder(inner), 0);
  return stats ? Math.min(stats.size, stats.blocks * 512) : 0;
}

function sourceOf(file: string): string {
  return IN_HUB_CACHE.exec(file)?.[1].replace("--", "/") ?? (file.endsWith(".safetensors") ? dirname(file) : file);
}

function originOf(version: string): Pick<CachedModel, "sources" | "precision"> {
  const [files, { dtype }, keptBits] = JSON.parse(readFileSync(join(version, RECORD_FILE), "utf8")).slot;
  return {
    sources: [...new Set<string>(files.map(sourceOf))],
    precision: keptBits && !/^q/.test(dtype) ? "as stored" : dtype,
  };
}

/** The largest first. */
export function listCache(): CachedModel[] {
  clearKilledRuns();
  const models = slotFolders().map((folder) => {
    const [origin = { sources: [] }] = pathsIn(folder).flatMap((version) => ifPossible(() => originOf(version)) ?? []);
    const id = basename(folder).slice(0, ID_LENGTH);
    return { id, folder, bytes: bytesUnder(folder), isInUse: isInUse(folder), ...origin };
  });
  return models.filter(({ folder }) => pathsIn(folder).length).sort((left, right) => right.bytes - left.bytes);
}

/** Whether `name` is a model's id or one of its sources. */
export function isNamed({ id, sources }: CachedModel, name: string): boolean {
  if (!name) return false;
  const path = ifPossible(() => realpathSync(name)) ?? resolve(name);
  const isIt = (source: string): boolean => [name, path, sourceOf(path), sourceOf(path + sep)].includes(source);
  return name === id || sources.some(isIt);
}

/** False if a process uses it. Nobody sees half of an entry, since it is renamed first. */
export function removeCached({ folder }: CachedModel): boolean {
  if (isInUse(folder)) return false;
  const doomed = temporaryNameFor(folder);
  try {
    renameSync(folder, doomed);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ENOENT") return true;
    throw error;
  }
  // A load takes its lease before it looks at the entry, so one that began since the first check shows here.
  const isWanted = isInUse(folder);
  if (isWanted) ifPossible(() => renameSync(doomed, folder));
  remove(doomed);
  return !isWanted;
}
