import { existsSync } from "node:fs";
import { readdir, readFile, realpath, rm, stat, symlink } from "node:fs/promises";
import { dirname, join, relative } from "node:path";
import { clearAbandoned, createAtomically, INCOMPLETE, writeAtomically } from "./atomic.ts";
import { statOf } from "./disk.ts";
import { listFolder } from "./folder.ts";
import { cacheRoot, isSet } from "./hub-settings.ts";
import { linkOrCopy } from "./linked-files.ts";

export interface HubFile {
  name: string;
  size: number;
  /** The hash that names its blob: SHA-256 for a large file, else git's own. */
  oid: string;
  /** The hash by which Xet knows it. */
  xetHash?: string;
}

export const COMMIT = /^[0-9a-f]{40}$/;
const ABANDONED_AFTER_MS = 60 * 60 * 1000;

/** One model's folder in the cache that Python's huggingface_hub also uses. */
export class HubCache {
  readonly folder: string;

  constructor(id: string) {
    this.folder = join(cacheRoot(), `models--${id.replace("/", "--")}`);
  }

  path(commit: string, name = ""): string {
    return join(this.folder, "snapshots", commit, name);
  }

  /** The commit that `revision` was last seen at, if any of its files is here. */
  async commitOf(revision: string): Promise<string | undefined> {
    const commit = COMMIT.test(revision)
      ? revision
      : (await readFile(join(this.folder, "refs", revision), "utf8").catch(() => "")).trim();
    return COMMIT.test(commit) && existsSync(this.path(commit)) ? commit : undefined;
  }

  /** Every file of the commit where we saved the list, so that one not downloaded isn't taken for one that is absent. */
  async names(commit: string): Promise<string[]> {
    return readFile(this.listPath(commit), "utf8")
      .then(JSON.parse)
      .catch(() => listFolder(this.path(commit)));
  }

  /** Whether `names` gives all the files of the commit, and not only those that are here. */
  knowsAllOf(commit: string): boolean {
    return existsSync(this.listPath(commit));
  }

  async remember(revision: string, commit: string, names: readonly string[]): Promise<void> {
    if (!this.knowsAllOf(commit)) await writeAtomically(this.listPath(commit), JSON.stringify(names));
    if ((await this.commitOf(revision)) !== commit) await writeAtomically(join(this.folder, "refs", revision), commit);
  }

  /** Puts a file into the commit's snapshot. `download` is called only if no commit has brought its content yet. */
  async add(commit: string, file: HubFile, download: () => AsyncIterable<Uint8Array>): Promise<void> {
    const blob = join(this.folder, "blobs", file.oid);
    if (!existsSync(blob)) {
      await clearAbandoned(blob);
      await removeAbandoned(dirname(blob));
      const shared = await sharedBlobOf(file);
      await (shared ? createAtomically(blob, (path) => linkOrCopy(shared, path)) : writeAtomically(blob, download()));
    }
    await createAtomically(this.path(commit, file.name), async (link) => {
      const withoutSymlink = async (): Promise<void> => linkOrCopy(await realpath(blob), link);
      if (isSet("HF_HUB_DISABLE_SYMLINKS")) return withoutSymlink();
      // Windows allows them only in developer mode.
      return symlink(relative(dirname(link), blob), link).catch(withoutSymlink);
    });
  }

  private listPath(commit: string): string {
    return join(this.folder, ".chatc", `${commit}.json`);
  }
}

/** The same content in the store that Python shares between repositories. */
async function sharedBlobOf({ xetHash = "", size }: HubFile): Promise<string | undefined> {
  if (!/^[0-9a-f]{64}$/.test(xetHash) || isSet("HF_HUB_DISABLE_SHARED_BLOBS")) return undefined;
  const path = join(cacheRoot(), "blobs", xetHash.slice(0, 2), xetHash);
  return (await statOf(path))?.size === size ? path : undefined;
}

/** A killed process can't remove its partial download. A live one keeps writing to it. */
async function removeAbandoned(folder: string): Promise<void> {
  for (const name of await readdir(folder).catch(() => [])) {
    const stats = name.endsWith(INCOMPLETE) && (await stat(join(folder, name)).catch(() => undefined));
    if (stats && Date.now() - stats.mtimeMs > ABANDONED_AFTER_MS) await rm(join(folder, name), { force: true });
  }
}
