import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { readBytes, statOf, unreadable } from "./disk.ts";
import { labelOf, type ModelFiles } from "./files.ts";

/** Exports nest two folders deep. The bound also ends symlink cycles, and a walk of a home folder given by mistake. */
const MODEL_DEPTH = 3;
/** Named templates are one folder down. */
export const TEMPLATE_DEPTH = 1;

/** The files under `folder` as sorted posix paths, without hidden ones. Symlinks are followed, as a Hub cache needs. */
export async function listFolder(folder: string, depth = MODEL_DEPTH): Promise<string[]> {
  const names = await readdir(folder).catch(unreadable(folder));
  const found = await Promise.all(
    names.map(async (name) => {
      if (name.startsWith(".") || name === "node_modules") return [];
      const path = join(folder, name);
      // A broken link is listed, so that reading it fails aloud.
      if (!(await statOf(path))?.isDirectory()) return [name];
      const inner = depth ? await listFolder(path, depth - 1).catch(() => []) : [];
      return inner.map((file) => `${name}/${file}`);
    }),
  );
  return found.flat().sort();
}

/** Files that are on the disk once `path` has answered. */
export function filesOnDisk(label: string, names: readonly string[], path: ModelFiles["path"]): ModelFiles {
  return {
    label,
    list: () => names,
    read: async (name, range) => readBytes(await path(name), labelOf({ label }, name), range),
    path,
    async graphPath(name, data) {
      const { besideItsData } = await import("./linked-files.ts");
      const [graph, ...rest] = await Promise.all([name, ...data].map(path));
      return besideItsData(graph, rest);
    },
  };
}

export async function openFolder(folder: string): Promise<ModelFiles> {
  return filesOnDisk(folder, await listFolder(folder), async (name) => join(folder, name));
}
