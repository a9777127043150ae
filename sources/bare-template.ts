// A template with no model behind it gets its special tokens from the user, or loses them.
import type { Definition } from "../runtime/chat/template.ts";
import { type LoadOptions, loadDefinition } from "./definition.ts";
import { readConfig } from "./files.ts";
import { TOKENIZER_CONFIG } from "./model-templates.ts";
import { openTokenizerFiles } from "./open.ts";
import { readSpecialTokens } from "./special-tokens.ts";

export interface LoadedSource {
  definition: Definition;
  /** The special tokens that the template prints, and that neither a model nor the options give a value. */
  unset: string[];
}

/** A token that such a model leaves out is one that it doesn't have. */
const namesTokens = (tokens: object = {}): boolean => Object.keys(tokens).length > 0;

async function tokenizerNamesTokens(tokenizer: string): Promise<boolean> {
  const files = await openTokenizerFiles(tokenizer);
  return namesTokens(await readSpecialTokens(files, (await readConfig(files, TOKENIZER_CONFIG)) ?? {}));
}

/** `loadDefinition`, and what its prompts would lack. `tokenizer` names a model that lends its special tokens. */
export async function loadWithUnsetTokens(
  source: string,
  { specialTokens, tokenizer, ...options }: LoadOptions & { tokenizer?: string },
): Promise<LoadedSource> {
  const own = await loadDefinition(source, options);
  const definition = { ...own, specialTokens: { ...own.specialTokens, ...specialTokens } };
  const mayLack = !namesTokens(own.specialTokens) && own.sources.some(({ source }) => source.includes("_token"));
  if (!mayLack || (tokenizer && (await tokenizerNamesTokens(tokenizer)))) return { definition, unset: [] };
  const { unsetTokens } = await import("../chat/probe/unset-tokens.ts");
  return { definition, unset: unsetTokens(definition) };
}

export function describeUnsetTokens(source: string, names: string[]): string {
  const flags = names.map((name) => `--special-tokens ${name}=TEXT`).join(" ");
  return (
    `${source} prints ${names.join(" and ")}, which ${names.length > 1 ? "have" : "has"} no value. ` +
    `Add ${flags}, where an empty value means none, or give a model in place of the template.`
  );
}
