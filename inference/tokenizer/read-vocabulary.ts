import { type Config, parseJsonObject } from "../../sources/json.ts";
import { decodeText } from "../../sources/text.ts";
import { ModelError } from "../../workers/model-error.ts";
import { scanTokenizer } from "./bpe/scan.ts";
import type { ModelIds } from "./declared-tokens.ts";
import { Vocabulary } from "./vocabulary.ts";

function modelIdsIn({ model }: Config): ModelIds {
  const { vocab = {} } = (model ?? {}) as { vocab?: Record<string, number> | [token: string, score: number][] };
  return new Map(Array.isArray(vocab) ? vocab.map(([token], id) => [token, id]) : Object.entries(vocab));
}

/** Reads a tokenizer.json, from its bytes or parsed. `amend` gives the definition to use in place of the file's. */
export function readVocabulary(
  file: Uint8Array | Config,
  label: string,
  controls: string[],
  amend: (definition: Config, ids: ModelIds) => Config,
): Vocabulary {
  const scanned = file instanceof Uint8Array ? scanTokenizer(file) : undefined;
  const definition =
    scanned?.definition ?? (file instanceof Uint8Array ? parseJsonObject(decodeText(file, label), label) : file);
  try {
    return new Vocabulary(amend(definition, scanned?.tables.ids ?? modelIdsIn(definition)), controls, scanned?.tables);
  } catch (cause) {
    if (cause instanceof ModelError) throw cause;
    throw new ModelError("corrupt", `Can't read ${label}: ${(cause as Error).message}`, { cause });
  }
}
