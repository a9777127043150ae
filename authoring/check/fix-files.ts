// `chatc check --fix` on the disk.
import { access, chmod, constants, readFile, realpath, stat, writeFile } from "node:fs/promises";
import { basename, dirname } from "node:path";
import type { Definition, NamedSource } from "../../runtime/chat/template.ts";
import { createAtomically } from "../../sources/atomic.ts";
import { reasonOf } from "../../sources/disk.ts";
import { type FixResult, fix } from "./fix.ts";

const BOM = "\ufeff";

/** The real path of a template that is a file of its own. */
async function pathOf({ file }: NamedSource): Promise<string> {
  const stats = await stat(file).catch(() => undefined);
  const path = stats?.isFile() ? await realpath(file) : undefined;
  // The Hub's cache names each file by its content, and shares it between revisions.
  const isCached = path && basename(dirname(path)) === "blobs" && /^[\da-f]{40,}$/.test(basename(path));
  if (path && !isCached) return path;
  throw new Error(
    `--fix can't rewrite ${file}: it is ${isCached ? "in the Hub's cache" : "not a template file on this disk"}. ` +
      "Write it out with `chatc save SOURCE FOLDER`, and fix that folder.",
  );
}

async function rewrite(path: string, { file, source }: NamedSource, fixed: string): Promise<void> {
  try {
    await access(path, constants.W_OK);
    const [text, { mode }] = await Promise.all([readFile(path, "utf8"), stat(path)]);
    if (text !== source && text !== BOM + source) throw new Error("it changed while it was being checked");
    await createAtomically(path, async (temporary) => {
      await writeFile(temporary, (text === source ? "" : BOM) + fixed);
      await chmod(temporary, mode);
    });
  } catch (cause) {
    throw new Error(`--fix can't rewrite ${file}: ${reasonOf(cause)}`, { cause });
  }
}

/** Rewrites each template's file, and gives the definition as it then is. `onFile` hears of each when it is done. */
export async function fixFiles(
  definition: Definition,
  onFile: (file: string, fixed: FixResult) => void,
): Promise<Definition> {
  const paths = await Promise.all(definition.sources.map(pathOf));
  const sources: NamedSource[] = [];
  for (const [index, named] of definition.sources.entries()) {
    const fixed = fix(definition, index);
    if (fixed.rewrites) await rewrite(paths[index], named, fixed.source);
    onFile(named.file, fixed);
    sources.push({ ...named, source: fixed.source });
  }
  return { ...definition, sources };
}
