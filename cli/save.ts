import type { Command } from "commander";
import type { SavedChanges, SaveOptions, TokenMismatch } from "../authoring/save/run.ts";
import { readDefinition, type SourceFlags, sourceCommand } from "./template-source.ts";

const warn = (message: string): void => console.error(`chatc: Warning: ${message}`);

export function addSave(program: Command): void {
  sourceCommand(program, "save")
    .description("write a template into a model folder as chat_template.jinja, and remove the legacy copies")
    .argument("<folder>", "the model's folder; the source itself, to migrate it in place")
    .option("--as <name>", "save it as this named template, such as tool_use, and keep the folder's others")
    .option("--response-template", "also write response_template, with which transformers parses replies")
    .option("--chat-control-tokens", "also write chat_control_tokens, which transformers keeps out of users' text")
    .option("--push <repo>", "also commit the templates to this model on the Hub")
    .action(async (source: string, folder: string, flags: SourceFlags & SaveOptions) => {
      const { saveTemplates } = await import("../authoring/save/run.ts");
      await saveTemplates(await readDefinition(source, flags), folder, {
        ...flags,
        onSaved: printChanges,
        onTokenMismatch: (mismatch) => warn(describeMismatch(mismatch, folder)),
      });
    });
}

function printChanges(changes: SavedChanges): void {
  const { label, written, stripped, setKeys, removed, displaced, hasDefault, commitUrl } = changes;
  if (commitUrl) console.log(commitUrl);
  const lines = [
    ...written.map((name) => `Wrote ${label}/${name}`),
    ...stripped.map((name) => `Took chat_template out of ${label}/${name}`),
    ...setKeys.map((key) => `Wrote ${key} into ${label}/tokenizer_config.json`),
    ...removed.map((name) => `Removed ${label}/${name}`),
  ];
  for (const line of lines) console.error(line);
  for (const { what, keptAt } of displaced) warn(`${what} is no longer used. It is kept in ${keptAt}`);
  if (!lines.length) console.error(`${label} is up to date`);
  if (!hasDefault) warn(`${label} has no default template, so one must be asked for by name`);
}

function describeMismatch({ name, inSource, inFolder }: TokenMismatch, folder: string): string {
  const here = JSON.stringify(inFolder) ?? "not set";
  return `the template reads ${name}, which is ${JSON.stringify(inSource)} in the source but ${here} in ${folder}`;
}
