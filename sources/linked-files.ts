// ONNX Runtime opens external data only under the folder of its graph, with links resolved. Python's Hub cache links
// each large file to a store that all repositories share, where the two are folders apart.
import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { copyFile, link, realpath, stat } from "node:fs/promises";
import { basename, dirname, join, relative, sep } from "node:path";
import { createAtomically } from "./atomic.ts";
import { cacheFolder } from "./cache-folder.ts";
import { unreadable } from "./disk.ts";

const IN_HUB_CACHE = /^(.*[\\/]models--[^\\/]+)[\\/]snapshots[\\/]/;

/** A second name for a file, which takes no space. Only where the disk can't do that, a copy. */
export const linkOrCopy = (from: string, to: string): Promise<void> => link(from, to).catch(() => copyFile(from, to));

/** A path of the graph from which its data files can be opened. */
export async function besideItsData(graph: string, data: string[]): Promise<string> {
  const paths = [graph, ...data];
  const resolved = (path: string): Promise<string> => realpath(path).catch(unreadable(path));
  const targets = await Promise.all(paths.map(resolved));
  const allowed = [await resolved(dirname(graph)), dirname(targets[0])];
  if (targets.every((target) => allowed.some((folder) => target.startsWith(folder + sep)))) return graph;

  const times = await Promise.all(targets.map(async (target) => (await stat(target)).mtimeMs));
  const key = createHash("sha256")
    .update(JSON.stringify([targets, times]))
    .digest("hex")
    .slice(0, 16);
  async function gatherIn(home: string): Promise<string> {
    const folder = join(home, "linked", key);
    for (const [index, path] of paths.entries()) {
      const place = join(folder, relative(dirname(graph), path));
      if (!existsSync(place)) await createAtomically(place, (temporary) => linkOrCopy(targets[index], temporary));
    }
    return join(folder, basename(graph));
  }
  // The repository's own folder is on the store's disk, and is deleted with the model. It may be read-only.
  const repository = IN_HUB_CACHE.exec(graph)?.[1];
  return (repository && (await gatherIn(join(repository, ".chatc")).catch(() => ""))) || gatherIn(cacheFolder());
}
