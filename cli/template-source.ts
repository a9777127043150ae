import { existsSync } from "node:fs";
import { pathToFileURL } from "node:url";
import type { Command } from "commander";
import type { Definition } from "../runtime/chat/template.ts";
import { loadDefinition } from "../sources/definition.ts";
import { describeFailure } from "./failure.ts";
import { collectLimit, collectText } from "./flags.ts";

export interface SourceFlags {
  name?: string;
  revision?: string;
  extensions?: string;
  specialTokens?: Definition["specialTokens"];
  limits?: Definition["limits"];
}

/** A command whose first argument is a template, with the flags that choose one. */
export function sourceCommand(program: Command, name: string): Command {
  return program
    .command(name)
    .argument(
      "<source>",
      "a .jinja file, a config file, a .gguf file, a model folder, a Hub id or a format such as chatml",
    )
    .option("--name <name>", "use this one of the model's named templates")
    .option("--revision <revision>", "a branch, tag or commit on the Hub");
}

/** A `sourceCommand` that runs its template, with the flags that say how. */
export function templateCommand(program: Command, name: string): Command {
  return sourceCommand(program, name)
    .option("--special-tokens <name=text>", "set a special token, such as bos_token=<s> (repeatable)", collectText)
    .option("--limits <name=count>", "change a limit, such as work=1e9 (repeatable)", collectLimit)
    .option("--extensions <file>", "a module whose exports `filters` and `globals` are added");
}

export async function importExtensions(file: string): Promise<Pick<Definition, "filters" | "globals">> {
  if (!existsSync(file)) throw new Error(`No such file: ${file}`);
  const { filters, globals } = await import(pathToFileURL(file).href).catch((cause: unknown) => {
    throw new Error(`Cannot load ${file}: ${describeFailure(cause)}`, { cause });
  });
  if (!filters && !globals) throw new Error(`${file} must have a named export "filters" or "globals"`);
  for (const [name, table] of Object.entries({ filters, globals })) {
    if (table !== undefined && (typeof table !== "object" || Array.isArray(table))) {
      throw new Error(`${file}: the export "${name}" must be an object, such as { shout }`);
    }
  }
  for (const [name, filter] of Object.entries(filters ?? {})) {
    if (typeof filter !== "function") throw new Error(`${file}: the filter "${name}" must be a function`);
  }
  return { filters, globals };
}

export async function readDefinition(source: string, flags: SourceFlags): Promise<Definition> {
  const { name, revision, specialTokens, limits, extensions } = flags;
  const added = extensions ? await importExtensions(extensions) : {};
  const definition = await loadDefinition(source, { name, revision, specialTokens, limits, ...added });
  // Python takes an empty template too, but it is usually what a failed export left.
  for (const { file, source } of definition.sources) if (!source) console.error(`chatc: Warning: ${file} is empty`);
  return definition;
}
