import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import type { Template } from "../chat/index.ts";
import { type Bundle, entryOf, link, type ModuleEntry } from "../compiler/bundle/bundle.ts";
import { compileDefinition } from "../compiler/compile.ts";
import type { Definition } from "../runtime/chat/template.ts";

/** Loads a module's text from outside the project, so one that is not self-contained fails. */
export async function importModule<Exports>(code: string): Promise<Exports> {
  const folder = await mkdtemp(join(tmpdir(), "chatc-module-"));
  try {
    const file = join(folder, "template.mjs");
    await writeFile(file, code);
    return await import(pathToFileURL(file).href);
  } finally {
    await rm(folder, { recursive: true });
  }
}

/** The modules that are asked for in one go are linked together, which is several times as quick. */
let batch: { entries: ModuleEntry[]; linked: Promise<Bundle[]> } | undefined;

async function linkBatch(entries: ModuleEntry[]): Promise<Bundle[]> {
  await setImmediate();
  batch = undefined;
  return link(entries);
}

async function importAheadOfTime(definition: Definition): Promise<Template> {
  const entry = entryOf(definition);
  const entries = batch?.entries ?? [];
  batch ??= { entries, linked: linkBatch(entries) };
  const index = entries.push(entry) - 1;
  const { code } = (await batch.linked)[index];
  return (await importModule<{ default: Template }>(code)).default;
}

export const BACKENDS = {
  javascript: (definition: Definition): Template => compileDefinition(definition, "javascript"),
  closures: (definition: Definition): Template => compileDefinition(definition, "closures"),
  module: importAheadOfTime,
};

export type Backend = keyof typeof BACKENDS;
