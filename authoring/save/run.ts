import { readDefinition, type SourceFlags } from "../../cli/template-source.ts";
import { compileDefinition } from "../../compiler/compile.ts";
import type { Definition } from "../../runtime/chat/template.ts";
import { readConfig } from "../../sources/files.ts";
import { TOKENIZER_CONFIG } from "../../sources/model-templates.ts";
import { openFiles } from "../../sources/open.ts";
import { readSpecialTokens } from "../../sources/special-tokens.ts";
import { applyToFolder, backupOf, openTarget } from "./folder.ts";
import { type Displaced, type Plan, planSave, type Templates } from "./plan.ts";

export interface SaveFlags extends Pick<SourceFlags, "name" | "revision"> {
  as?: string;
  push?: string;
}

const warn = (message: string): void => console.error(`chatc: Warning: ${message}`);
const isEmpty = ({ writes, removals }: Plan): boolean => !writes.size && !removals.length;

function templatesOf({ sources }: Definition, flags: SaveFlags): Templates {
  // A template that is picked by name serves every request, as in the other commands.
  const renamed = flags.as ?? (flags.name === undefined ? undefined : "default");
  if (renamed !== undefined && sources.length > 1) {
    throw new Error(`--as saves one template. Pick one with --name: ${sources.map(({ name }) => name).join(", ")}`);
  }
  return new Map(sources.map(({ name, source }) => [renamed ?? name, source]));
}

function report(label: string, plan: Plan, keptAt: (displaced: Displaced) => string): void {
  for (const name of plan.writes.keys()) {
    console.error(name === TOKENIZER_CONFIG ? `Took chat_template out of ${label}/${name}` : `Wrote ${label}/${name}`);
  }
  for (const name of plan.removals) console.error(`Removed ${label}/${name}`);
  for (const one of plan.displaced) warn(`${one.what} is no longer used. It is kept in ${keptAt(one)}`);
  if (isEmpty(plan)) console.error(`${label} is up to date`);
  if (!plan.templates.has("default")) warn(`${label} has no default template, so one must be asked for by name`);
}

/** Special tokens belong to the tokenizer, so they don't come along with a template. */
async function compareTokens({ sources, specialTokens = {} }: Definition, folder: string): Promise<void> {
  const used = Object.entries(specialTokens).filter(([name]) => sources.some(({ source }) => source.includes(name)));
  if (!used.length) return;
  const files = await openFiles(folder);
  const own = await readSpecialTokens(files, (await readConfig(files, TOKENIZER_CONFIG)) ?? {});
  for (const [name, text] of used.filter(([name, text]) => own[name] !== text)) {
    const here = JSON.stringify(own[name]) ?? "not set";
    warn(`the template reads ${name}, which is ${JSON.stringify(text)} in the source but ${here} in ${folder}`);
  }
}

export async function runSave(source: string, folder: string, flags: SaveFlags): Promise<void> {
  if (!folder) throw new Error("The folder's name is empty");
  const definition = await readDefinition(source, flags);
  compileDefinition(definition);
  const keepAll = flags.as !== undefined;
  const target = await openTarget(folder);
  const plan = await planSave(target, templatesOf(definition, flags), keepAll);
  // Whatever can be refused is, before anything changes.
  const repository =
    flags.push === undefined ? undefined : await (await import("./push.ts")).openRepository(flags.push);
  const remotePlan = repository && (await planSave(repository, plan.templates, keepAll));

  await applyToFolder(folder, plan);
  report(target.label, plan, (one) => `${target.label}/${backupOf(one)}`);
  await compareTokens(definition, folder);
  if (!repository || !remotePlan) return;
  if (!isEmpty(remotePlan)) console.log(await repository.apply(remotePlan));
  report(repository.label, remotePlan, () => `commit ${repository.parent} of ${repository.label}`);
}
