import { createHash, randomUUID } from "node:crypto";
import { existsSync, readlinkSync } from "node:fs";
import { mkdir, readdir, rename, rm, stat, utimes, writeFile } from "node:fs/promises";
import { hostname } from "node:os";
import { basename, dirname, join } from "node:path";

export const INCOMPLETE = ".chatc-incomplete";
/** Random digits, then the machine and the process that write the file. Version 0.1.0 gave only the digits. */
const TEMPORARY_ID = /\.[0-9a-f]{8}(?:_([0-9a-f]{8})_(\d+))?$/;
const TOUCH_INTERVAL_MS = 60_000;
const ABANDONED_AFTER_MS = 10 * TOUCH_INTERVAL_MS;
const PID_NAMESPACE = "/proc/self/ns/pid";

/** The same for processes that can see each other's ids. Containers may share a host's name, but not those. */
function machineId(): string {
  const namespace = existsSync(PID_NAMESPACE) ? readlinkSync(PID_NAMESPACE) : "";
  return createHash("sha256").update(`${hostname()} ${namespace}`).digest("hex").slice(0, 8);
}

export function temporaryNameFor(path: string): string {
  return `${path}.${randomUUID().slice(0, 8)}_${machineId()}_${process.pid}${INCOMPLETE}`;
}

/** Lets `create` make a file under a name of its own, then renames it: nobody ever sees half of `path`. */
export async function createAtomically(path: string, create: (temporary: string) => Promise<void>): Promise<void> {
  await mkdir(dirname(path), { recursive: true });
  const temporary = temporaryNameFor(path);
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

/** Shows other machines that a temporary file is in use, until the returned function is called. */
export function keepAlive(temporary: string): () => void {
  const touch = (): Promise<void> => utimes(temporary, new Date(), new Date()).catch(() => {});
  const timer = setInterval(touch, TOUCH_INTERVAL_MS).unref();
  return () => clearInterval(timer);
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "EPERM";
  }
}

const idOf = (temporary: string): RegExpExecArray | null => TEMPORARY_ID.exec(temporary.slice(0, -INCOMPLETE.length));

/** Whether the process that named a temporary file or folder is gone. Of another machine's, only the time tells. */
export function isAbandoned(temporary: string, writtenAt: number): boolean {
  const [, machine, pid] = idOf(temporary) ?? [];
  if (!machine) return true;
  return machine === machineId() ? !isRunning(Number(pid)) : Date.now() - writtenAt > ABANDONED_AFTER_MS;
}

/** Removes the temporary files that killed writers of `path` left. One that can't be removed is no reason to stop. */
export async function clearAbandoned(path: string): Promise<void> {
  const [folder, prefix] = [dirname(path), basename(path)];
  for (const name of await readdir(folder).catch(() => [])) {
    if (!name.startsWith(prefix) || !name.endsWith(INCOMPLETE)) continue;
    if (idOf(name)?.index !== prefix.length) continue;
    const temporary = join(folder, name);
    await stat(temporary)
      .then(({ mtimeMs }) => (isAbandoned(temporary, mtimeMs) ? rm(temporary) : undefined))
      .catch(() => {});
  }
}
