import { fstatSync, type Stats, statSync } from "node:fs";
import { resolve } from "node:path";

function statsOf(path: string, standardStream: number): Stats | undefined {
  try {
    return path === "-" ? fstatSync(standardStream) : statSync(path);
  } catch {
    // Opening the file reports why.
    return undefined;
  }
}

function identify(path: string, standardStream: number): string | undefined {
  const stats = statsOf(path, standardStream);
  return stats ? (stats.isFile() ? `${stats.dev}:${stats.ino}` : undefined) : resolve(path);
}

/** Refuses to write over an input or another output, under any name: a link, or a redirected standard stream. */
export function checkDistinct(inputs: { path: string; folder?: string }[], outputs: string[]): void {
  const roles = new Map<string | undefined, string>();
  for (const { path, folder } of inputs) {
    // An earlier run's output can't be told from a shard, which must not be lost.
    const remedy = folder
      ? `, since it is in ${folder}. Write outside that folder, or remove the file if an earlier run wrote it.`
      : ". Choose another file.";
    roles.set(identify(path, 0), `an input${remedy}`);
  }
  for (const path of outputs) {
    const identity = identify(path, 1);
    const role = identity && roles.get(identity);
    if (role) throw new Error(`${path === "-" ? "Standard output" : path} is also ${role}`);
    roles.set(identity, "the output. Choose another file.");
  }
}
