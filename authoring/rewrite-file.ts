// Replaces a template's file, and keeps its byte-order mark and permissions.
import { access, chmod, constants, readFile, realpath, stat, writeFile } from "node:fs/promises";
import { basename, dirname } from "node:path";
import type { NamedSource } from "../runtime/chat/template.ts";
import { createAtomically } from "../sources/atomic.ts";
import { reasonOf } from "../sources/disk.ts";

const BOM = "\ufeff";

/** The real path of a template that is a file of its own. `by` is what messages call the rewriter. */
export async function pathToRewrite({ file }: NamedSource, by: string): Promise<string> {
  const stats = await stat(file).catch(() => undefined);
  const path = stats?.isFile() ? await realpath(file) : undefined;
  // The Hub's cache names each file by its content, and shares it between revisions.
  const isCached = path && basename(dirname(path)) === "blobs" && /^[\da-f]{40,}$/.test(basename(path));
  if (path && !isCached) return path;
  throw new Error(
    `${by} can't rewrite ${file}: it is ${isCached ? "in the Hub's cache" : "not a template file on this disk"}. ` +
      "Write it out with `chatc save SOURCE FOLDER`, and give that folder.",
  );
}

export async function rewrite(path: string, { file, source }: NamedSource, fixed: string, by: string): Promise<void> {
  try {
    await access(path, constants.W_OK);
    const [text, { mode }] = await Promise.all([readFile(path, "utf8"), stat(path)]);
    if (text !== source && text !== BOM + source) throw new Error("it changed meanwhile");
    await createAtomically(path, async (temporary) => {
      await writeFile(temporary, (text === source ? "" : BOM) + fixed);
      await chmod(temporary, mode);
    });
  } catch (cause) {
    throw new Error(`${by} can't rewrite ${file}: ${reasonOf(cause)}`, { cause });
  }
}
