import type { Bundle } from "../compiler/bundle/bundle.ts";
import { writeAtomically } from "../sources/atomic.ts";
import { reasonOf } from "../sources/disk.ts";

async function writeWhole(path: string, text: string): Promise<void> {
  await writeAtomically(path, text).catch((cause: unknown) => {
    throw new Error(`Cannot write ${path}: ${reasonOf(cause)}`, { cause });
  });
}

/** Writes a compiled module to a .js or .mjs file, and its types beside it. */
export async function writeModuleFiles(path: string, { code, declarations }: Bundle): Promise<void> {
  await writeWhole(path, code);
  await writeWhole(path.replace(/\.(m?)js$/, ".d.$1ts"), declarations);
}
