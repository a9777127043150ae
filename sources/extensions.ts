import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import type { ImportedExtensions } from "../compiler/bundle/bundle.ts";
import type { Extensions } from "../runtime/environment.ts";
import { describeFailure } from "./failure.ts";

/** Runs a module that exports `filters` and `globals`, by name or in its default export. */
export async function importExtensions(file: string): Promise<ImportedExtensions> {
  const path = resolve(file);
  if (!existsSync(path)) throw new Error(`No such file: ${file}`);
  const module = await import(/* webpackIgnore: true */ /* @vite-ignore */ pathToFileURL(path).href).catch(
    (cause: unknown) => {
      throw new Error(`Cannot load ${file}: ${describeFailure(cause)}`, { cause });
    },
  );
  const isDefaultExport = !module.filters && !module.globals;
  const { filters, globals }: Extensions = (isDefaultExport ? module.default : module) ?? {};
  if (!filters && !globals) {
    throw new Error(`${file} must have a named export "filters" or "globals", or a default export that holds one`);
  }
  return { filters, globals, origin: { path, isDefaultExport } };
}

/** Refuses at once what would otherwise fail only when a template came to use it. */
export function checkExtensions(file: string, { filters, globals }: Extensions): void {
  for (const [name, table] of Object.entries({ filters, globals })) {
    if (table !== undefined && (typeof table !== "object" || Array.isArray(table))) {
      throw new Error(`${file}: the export "${name}" must be an object, such as { shout }`);
    }
  }
  for (const [name, filter] of Object.entries(filters ?? {})) {
    if (typeof filter !== "function") throw new Error(`${file}: the filter "${name}" must be a function`);
  }
}
