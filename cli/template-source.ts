import type { Command } from "commander";
import type { Definition } from "../runtime/chat/template.ts";
import type { Extensions } from "../runtime/environment.ts";
import { type LoadedSource, loadWithUnsetTokens } from "../sources/bare-template.ts";
import { type LoadOptions, loadDefinition } from "../sources/definition.ts";
import { checkExtensions, importExtensions } from "../sources/extensions.ts";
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

/** A `sourceCommand` that runs its template. */
export const templateCommand = (program: Command, name: string): Command => withRunFlags(sourceCommand(program, name));

/** Adds the flags that say how a template is run. */
export function withRunFlags(command: Command): Command {
  return command
    .option("--special-tokens <name=text>", "set a special token, such as bos_token=<s> (repeatable)", collectText)
    .option("--limits <name=count>", "change a limit, such as work=1e9 (repeatable)", collectLimit)
    .option("--extensions <file>", "a module whose exports `filters` and `globals` are added");
}

/** Python takes an empty template too, but it is usually what a failed export left. */
export function warnOfEmptyTemplates({ sources }: Definition): void {
  for (const { file, source } of sources) if (!source) console.error(`chatc: Warning: ${file} is empty`);
}

async function readExtensions(file: string): Promise<Extensions> {
  const { filters, globals } = await importExtensions(file);
  checkExtensions(file, { filters, globals });
  return { filters, globals };
}

async function loadOptionsOf({ name, revision, specialTokens, limits, extensions }: SourceFlags): Promise<LoadOptions> {
  return { name, revision, specialTokens, limits, ...(extensions && (await readExtensions(extensions))) };
}

export async function readDefinition(source: string, flags: SourceFlags): Promise<Definition> {
  const definition = await loadDefinition(source, await loadOptionsOf(flags));
  warnOfEmptyTemplates(definition);
  return definition;
}

/** `readDefinition`, for the commands whose prompts go to a model. */
export async function readWithUnsetTokens(
  source: string,
  flags: SourceFlags & { tokenizer?: string },
): Promise<LoadedSource> {
  const loaded = await loadWithUnsetTokens(source, { ...(await loadOptionsOf(flags)), tokenizer: flags.tokenizer });
  warnOfEmptyTemplates(loaded.definition);
  return loaded;
}
