import { createHash } from "node:crypto";
import { chmod, lstat, rm, writeFile } from "node:fs/promises";
import { dirname, join, parse } from "node:path";
import { createAtomically } from "../../sources/atomic.ts";
import { reasonOf, statOf } from "../../sources/disk.ts";
import type { Files } from "../../sources/files.ts";
import { filesOnDisk, listFolder, TEMPLATE_DEPTH } from "../../sources/folder.ts";
import type { Displaced, Plan } from "./plan.ts";

const BACKUPS = "replaced_chat_templates";
const LONGEST_STEM = 64;

function failedTo(action: string, path: string): (cause: unknown) => never {
  return (cause) => {
    // An inner step's failure is in words already.
    if (!(cause as NodeJS.ErrnoException).syscall) throw cause;
    throw new Error(`Cannot ${action} ${path}: ${reasonOf(cause)}`, { cause });
  };
}

/** A folder that doesn't exist yet has no files. */
export async function openTarget(folder: string): Promise<Files> {
  const stats = await statOf(folder);
  if (stats && !stats.isDirectory()) throw new Error(`${folder} is a file. Give the model's folder.`);
  const names = stats ? await listFolder(folder, TEMPLATE_DEPTH) : [];
  return filesOnDisk(folder.replace(/[\\/]$/, ""), names, async (name) => join(folder, name));
}

/** Named by its content, so that no copy replaces a different one. */
export function backupOf({ name, text }: Displaced): string {
  const { name: stem, ext } = parse(name.replace(/[^\w.-]|^\./g, "_"));
  const digest = createHash("sha256").update(text).digest("hex").slice(0, 8);
  return `${BACKUPS}/${stem.slice(0, LONGEST_STEM)}.${digest}${ext}`;
}

/** A rename replaces a linked file, but would follow a linked folder to files that other models share. */
async function refuseLinkedFolders(folder: string, names: string[]): Promise<void> {
  for (const inner of new Set(names.map(dirname).filter((name) => name !== "."))) {
    const path = join(folder, inner);
    const stats = await lstat(path).catch(() => undefined);
    if (stats?.isSymbolicLink()) throw new Error(`${path} is a link. Put a copy of that folder in its place.`);
  }
}

/** Every file is on the disk before the first gets its name, so a failure to write one changes none. */
async function writeTogether(files: [path: string, text: string][]): Promise<void> {
  if (!files.length) return;
  const [path, text] = files[files.length - 1];
  const stats = await lstat(path).catch(() => undefined);
  if (stats?.isDirectory()) throw new Error(`Cannot write ${path}: it is a folder`);
  await createAtomically(path, async (temporary) => {
    await writeFile(temporary, text, { flush: true });
    if (stats?.isFile()) await chmod(temporary, stats.mode);
    await writeTogether(files.slice(0, -1));
  }).catch(failedTo("write", path));
}

/** Copies of what is displaced come first, and the legacy copies go last. */
export async function applyToFolder(folder: string, { writes, removals, displaced }: Plan): Promise<void> {
  const files = new Map([...displaced.map((one) => [backupOf(one), one.text] as const), ...writes]);
  await refuseLinkedFolders(folder, [...files.keys(), ...removals]);
  await writeTogether([...files].map(([name, text]) => [join(folder, name), text]));
  for (const name of removals) await rm(join(folder, name)).catch(failedTo("remove", join(folder, name)));
}
