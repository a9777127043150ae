import { compileDefinition } from "../../compiler/compile.ts";
import type { Definition } from "../../runtime/chat/template.ts";
import { readConfig } from "../../sources/files.ts";
import { TOKENIZER_CONFIG } from "../../sources/model-templates.ts";
import { openFiles } from "../../sources/open.ts";
import { readSpecialTokens } from "../../sources/special-tokens.ts";
import { applyToFolder, backupOf, openTarget } from "./folder.ts";
import { type Displaced, type Plan, planSave, planSettings, type Templates } from "./plan.ts";

export interface SaveOptions {
  /** The name by which the definition's one template was picked, if it was. */
  name?: string;
  /** Saves the one template under this name, and keeps all of the folder's others. */
  as?: string;
  /** A model on the Hub that gets the folder's templates too. */
  push?: string;
  /** Also writes transformers' `response_template` into tokenizer_config.json. */
  responseTemplate?: boolean;
  /** The same for its `chat_control_tokens`. */
  chatControlTokens?: boolean;
  /** Called for the folder, then for the Hub: a push that fails leaves the folder saved. */
  onSaved?(changes: SavedChanges): void;
  onTokenMismatch?(mismatch: TokenMismatch): void;
}

/** What a save has done to a folder or to a model on the Hub. */
export interface SavedChanges {
  label: string;
  written: string[];
  /** The keys of tokenizer_config.json that got a new value. */
  setKeys: string[];
  /** The files that lost their legacy copy of the templates. */
  stripped: string[];
  removed: string[];
  displaced: { what: string; keptAt: string }[];
  hasDefault: boolean;
  commitUrl?: string;
}

/** A special token that the template reads, and that the folder's tokenizer spells otherwise or lacks. */
export interface TokenMismatch {
  name: string;
  inSource: string;
  inFolder?: string;
}

const isEmpty = ({ writes, removals }: Plan): boolean => !writes.size && !removals.length;

function templatesOf({ sources }: Definition, options: SaveOptions): Templates {
  // A template that is picked by name serves every request, as in the other commands.
  const renamed = options.as ?? (options.name === undefined ? undefined : "default");
  if (renamed !== undefined && sources.length > 1) {
    throw new Error(`--as saves one template. Pick one with --name: ${sources.map(({ name }) => name).join(", ")}`);
  }
  return new Map(sources.map(({ name, source }) => [renamed ?? name, source]));
}

function changesOf(label: string, plan: Plan, keptAt: (displaced: Displaced) => string): SavedChanges {
  const files = [...plan.writes.keys()];
  return {
    label,
    written: files.filter((name) => name !== TOKENIZER_CONFIG),
    stripped: plan.stripsConfig ? [TOKENIZER_CONFIG] : [],
    setKeys: plan.setKeys,
    removed: plan.removals,
    displaced: plan.displaced.map((one) => ({ what: one.what, keptAt: keptAt(one) })),
    hasDefault: plan.templates.has("default"),
  };
}

/** Special tokens belong to the tokenizer, so they don't come along with a template. */
async function compareTokens({ sources, specialTokens = {} }: Definition, folder: string): Promise<TokenMismatch[]> {
  const used = Object.entries(specialTokens).filter(([name]) => sources.some(({ source }) => source.includes(name)));
  if (!used.length) return [];
  const files = await openFiles(folder);
  const own = await readSpecialTokens(files, (await readConfig(files, TOKENIZER_CONFIG)) ?? {});
  return used
    .map(([name, inSource]) => ({ name, inSource, inFolder: own[name] }))
    .filter(({ inSource, inFolder }) => inSource !== inFolder);
}

/** Stores the definition's templates in a model's folder as transformers does, and takes the legacy copies out. */
export async function saveTemplates(definition: Definition, folder: string, options: SaveOptions = {}): Promise<void> {
  const { push, onSaved, onTokenMismatch } = options;
  if (!folder) throw new Error("The folder's name is empty");
  compileDefinition(definition);
  const keepAll = options.as !== undefined;
  const target = await openTarget(folder);
  const plan = await planSave(target, templatesOf(definition, options), keepAll);
  // Whatever can be refused is, before anything changes.
  const settings =
    options.responseTemplate || options.chatControlTokens
      ? await (await import("./settings.ts")).deriveSettings(definition, plan.templates, { folder, target }, options)
      : {};
  await planSettings(target, plan, settings);
  const repository = push === undefined ? undefined : await (await import("./push.ts")).openRepository(push);
  const remotePlan = repository && (await planSave(repository, plan.templates, keepAll));
  if (repository && remotePlan) await planSettings(repository, remotePlan, settings);

  await applyToFolder(folder, plan);
  onSaved?.(changesOf(target.label, plan, (one) => `${target.label}/${backupOf(one)}`));
  for (const mismatch of await compareTokens(definition, folder)) onTokenMismatch?.(mismatch);
  if (!repository || !remotePlan) return;
  const commitUrl = isEmpty(remotePlan) ? undefined : await repository.apply(remotePlan);
  const keptAt = `commit ${repository.parent} of ${repository.label}`;
  onSaved?.({ ...changesOf(repository.label, remotePlan, () => keptAt), commitUrl });
}
