import { type Config, parseJsonObject } from "../../sources/json.ts";
import { decodeText } from "../../sources/text.ts";
import { ModelError } from "../../workers/model-error.ts";
import { type ScannedTokenizer, scanTokenizer } from "./bpe/scan.ts";
import type { ModelIds } from "./declared-tokens.ts";
import { Vocabulary } from "./vocabulary.ts";

function modelIdsIn({ model }: Config): ModelIds {
  const { vocab = {} } = (model ?? {}) as { vocab?: Record<string, number> | [token: string, score: number][] };
  return new Map(Array.isArray(vocab) ? vocab.map(([token], id) => [token, id]) : Object.entries(vocab));
}

/** A tokenizer.json, as bytes or parsed. Scanning it is most of the time of loading, so vocabularies may share one. */
export interface TokenizerFile {
  contents: Uint8Array | Config;
  label: string;
  scanned?: ScannedTokenizer;
}

export function tokenizerFileOf(contents: Uint8Array | Config, label: string): TokenizerFile {
  return { contents, label, scanned: contents instanceof Uint8Array ? scanTokenizer(contents) : undefined };
}

/** `amend` gives the definition to use in place of the file's. */
export function readVocabulary(
  { contents, label, scanned }: TokenizerFile,
  controls: string[],
  amend: (definition: Config, ids: ModelIds) => Config,
): Vocabulary {
  const definition =
    scanned?.definition ??
    (contents instanceof Uint8Array ? parseJsonObject(decodeText(contents, label), label) : contents);
  try {
    return new Vocabulary(amend(definition, scanned?.tables.ids ?? modelIdsIn(definition)), controls, scanned?.tables);
  } catch (cause) {
    if (cause instanceof ModelError) throw cause;
    throw new ModelError("corrupt", `Can't read ${label}: ${(cause as Error).message}`, { cause });
  }
}
