// Loading the parser is most of a short command's time, so the code made from a template is kept for the next one.
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { runScript, type Script } from "../compiler/emit/script.ts";
import { createTemplate, type Definition, type Template } from "../runtime/chat/template.ts";
import { cacheFolder } from "../sources/cache-folder.ts";

interface Entry {
  /** All that the scripts depend on. */
  key: string;
  scripts: Script[];
}

/** A digest of the sources, set by the build. Without it, as under a TypeScript loader, nothing is kept. */
declare const BUILD_ID: string | undefined;

/** Keys share this many files, which bounds the cache with no need to clean it. */
const SLOTS = 256;

function keyOf({ sources, limits, filters = {}, globals = {} }: Definition): string {
  const texts = sources.map(({ source }) => source);
  return JSON.stringify([BUILD_ID, limits, Object.keys(filters), Object.keys(globals), texts]);
}

function fileOf(key: string): string {
  let hash = 0;
  for (let index = 0; index < key.length; index++) hash = (hash * 31 + key.charCodeAt(index)) % 65521;
  return join(cacheFolder(), "scripts", `${hash % SLOTS}.json`);
}

async function recall(key: string): Promise<Script[] | undefined> {
  const entry: Entry = JSON.parse(await readFile(fileOf(key), "utf8"));
  return entry.key === key ? entry.scripts : undefined;
}

async function remember(key: string, scripts: Script[]): Promise<void> {
  const { writeAtomically } = await import("../sources/atomic.ts");
  await writeAtomically(fileOf(key), JSON.stringify({ key, scripts } satisfies Entry));
}

/** `compileDefinition`, through the cache. A cache that can't be read or written only costs time. */
export async function compileCached(definition: Definition): Promise<Template> {
  const compiler = (): Promise<typeof import("../compiler/compile.ts")> => import("../compiler/compile.ts");
  const key = typeof BUILD_ID === "string" ? keyOf(definition) : undefined;
  let scripts = key ? await recall(key).catch(() => undefined) : undefined;
  if (!scripts) {
    scripts = (await compiler()).scriptsOf(definition);
    if (key) await remember(key, scripts).catch(() => undefined);
  }
  try {
    return createTemplate(definition, scripts.map(runScript));
  } catch {
    // Eval is forbidden, or the entry is damaged.
    return (await compiler()).compileDefinition(definition);
  }
}
