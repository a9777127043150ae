import { reasonOf } from "../../sources/disk.ts";
import { type Files, hasFile, labelOf } from "../../sources/files.ts";
import { type Config, parseJsonObject } from "../../sources/json.ts";
import { ModelError } from "../../sources/model-error.ts";
import { TOKENIZER_FILE } from "../../sources/open.ts";
import { decodeText } from "../../sources/text.ts";
import { scanTokenizer } from "./bpe/scan.ts";
import type { ModelIds } from "./declared-tokens.ts";
import { Vocabulary } from "./vocabulary.ts";

function modelIdsIn({ model }: Config): ModelIds {
  const { vocab = {} } = (model ?? {}) as { vocab?: Record<string, number> | [token: string, score: number][] };
  return new Map(Array.isArray(vocab) ? vocab.map(([token], id) => [token, id]) : Object.entries(vocab));
}

/** Reads a model's tokenizer.json. `amend` gives the definition to use in place of the file's. */
export async function readVocabulary(
  files: Files,
  controls: string[],
  amend: (definition: Config, ids: ModelIds) => Config,
): Promise<Vocabulary> {
  if (!hasFile(files, TOKENIZER_FILE)) {
    throw new ModelError(
      "not-found",
      `${files.label} has no ${TOKENIZER_FILE}. A fast tokenizer's save_pretrained writes one.`,
    );
  }
  const label = labelOf(files, TOKENIZER_FILE);
  const bytes = await files.read(TOKENIZER_FILE);
  const scanned = scanTokenizer(bytes);
  const definition = scanned?.definition ?? parseJsonObject(decodeText(bytes, label), label);
  try {
    return new Vocabulary(amend(definition, scanned?.tables.ids ?? modelIdsIn(definition)), controls, scanned?.tables);
  } catch (cause) {
    if (cause instanceof ModelError) throw cause;
    throw new ModelError("corrupt", `Can't read ${label}: ${reasonOf(cause)}`, { cause });
  }
}
