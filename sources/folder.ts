import { readdir, stat } from "node:fs/promises";
import { join } from "node:path";

/** Exports nest two folders deep. The bound also ends symlink cycles, and a walk of a home folder given by mistake. */
const MAX_DEPTH = 3;

/** The files under `folder` as sorted posix paths, without hidden ones. Symlinks are followed, as a Hub cache needs. */
export async function listFolder(folder: string, depth = 0): Promise<string[]> {
  const names = (await readdir(folder)).filter((name) => !name.startsWith(".") && name !== "node_modules");
  const found = await Promise.all(
    names.map(async (name) => {
      const path = join(folder, name);
      // A broken link is listed, so that reading it fails aloud.
      const stats = await stat(path).catch(() => undefined);
      if (!stats?.isDirectory()) return [name];
      const inner = depth < MAX_DEPTH ? await listFolder(path, depth + 1).catch(() => []) : [];
      return inner.map((file) => `${name}/${file}`);
    }),
  );
  return found.flat().sort();
}
