import type { Parts } from "../../inference/tokenizer/build.ts";
import { readParts } from "../../inference/tokenizer/from-files.ts";
import { loadDefinition, openTokenizerFiles } from "../../sources/browser/open.ts";
import type { OpenOptions, Source } from "../../sources/files.ts";
import { hasTokenizer } from "../../sources/tokenizer-files.ts";

export interface SourceRequest {
  source: Source;
  hubUrl?: string;
}

export interface Loaded {
  /** By name. */
  templates: Record<string, string>;
  specialTokens: Record<string, string>;
  parts?: Parts;
}

/** As much as a source has: templates, a tokenizer, or both. */
export async function loadSource(
  { source, hubUrl }: SourceRequest,
  takesTokenizer: boolean,
  onProgress: OpenOptions["onProgress"],
): Promise<Loaded> {
  const options = { hubUrl, onProgress };
  const found = await loadDefinition(source, options).catch((error: Error) => error);
  const files = takesTokenizer ? await openTokenizerFiles(source, options).catch(() => undefined) : undefined;
  const parts = files && hasTokenizer(files) ? await readParts(files, {}) : undefined;
  if (found instanceof Error && !parts) throw found;
  const definition = found instanceof Error ? undefined : found;
  return {
    templates: Object.fromEntries(definition?.sources.map(({ name, source }) => [name, source]) ?? []),
    specialTokens: { ...definition?.specialTokens, ...parts?.specialTokens },
    parts,
  };
}
