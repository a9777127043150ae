import { existsSync, readFileSync } from "node:fs";
import { basename, dirname, extname, join, resolve } from "node:path";
import type { Bundle, ModuleFormat } from "../compiler/bundle/bundle.ts";
import { writeAtomically } from "../sources/atomic.ts";
import { reasonOf } from "../sources/disk.ts";
import { parseJsonObject } from "../sources/json.ts";
import { decodeText } from "../sources/text.ts";

/** The "type" of the package.json that Node consults for a file in `folder`. */
function packageTypeIn(folder: string): unknown {
  const manifest = join(folder, "package.json");
  if (basename(folder) === "node_modules") return undefined;
  if (!existsSync(manifest)) return dirname(folder) === folder ? undefined : packageTypeIn(dirname(folder));
  try {
    return parseJsonObject(decodeText(readFileSync(manifest), "package.json"), "package.json").type;
  } catch (cause) {
    throw new Error(`Cannot read the "type" in ${manifest}: ${reasonOf(cause)}`, { cause });
  }
}

/** Where no type is stated, browsers take only an ES module, and Node and bundlers take one too. */
export function moduleFormatAt(path: string): ModuleFormat {
  if (extname(path) === ".js") return packageTypeIn(dirname(resolve(path))) === "commonjs" ? "cjs" : "esm";
  return extname(path) === ".cjs" ? "cjs" : "esm";
}

async function writeWhole(path: string, text: string): Promise<void> {
  await writeAtomically(path, text).catch((cause: unknown) => {
    throw new Error(`Cannot write ${path}: ${reasonOf(cause)}`, { cause });
  });
}

/** Writes a compiled module to a .js, .mjs or .cjs file, and its types beside it. */
export async function writeModuleFiles(path: string, { code, declarations }: Bundle): Promise<void> {
  await writeWhole(path, code);
  await writeWhole(path.replace(/\.([cm]?)js$/, ".d.$1ts"), declarations);
}
