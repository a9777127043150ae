// A GGUF file's tokenizer, as the tokenizer.json that gives llama.cpp's ids.
import type { GgufModel } from "../../../sources/files.ts";
import type { Config } from "../../../sources/json.ts";
import { ModelError } from "../../../workers/model-error.ts";
import { type BpeTables, SPACE } from "../bpe/tables.ts";
import { spellBytes } from "../byte-letters.ts";
import { Vocabulary } from "../vocabulary.ts";
import { mergedTables, ScoredTables } from "./tables.ts";
import { addedTokensOf, tokenIdOf, tokenList } from "./token-kinds.ts";
import { WORD_RULES } from "./word-patterns.ts";

interface Kind {
  tables: BpeTables;
  /** The normalizer, the pre-tokenizer and the decoder. */
  steps: Config;
  model: Config;
  addsBos: boolean;
}

const split = (pattern: string): Config => ({ type: "Split", pattern: { Regex: pattern }, behavior: "Isolated" });
const replace = (text: string, content: string): Config => ({ type: "Replace", pattern: { String: text }, content });

function refuse({ label, metadata }: GgufModel, key: string, known: Iterable<string>): never {
  const stated = `${key} ${JSON.stringify(metadata[key]) ?? "(missing)"}`;
  throw new ModelError(
    "unsupported",
    `${label}: ${stated} is not supported (chatc implements ${[...known].join(", ")})`,
  );
}

function byteLevel(gguf: GgufModel, tokens: string[]): Kind {
  const key = "tokenizer.ggml.pre";
  const rules = WORD_RULES.get(String(gguf.metadata[key] || "default")) ?? refuse(gguf, key, WORD_RULES.keys());
  const tables = mergedTables(tokens, tokenList(gguf, "merges", "string"));
  // A character with no token is left out, but no merge reaches across it.
  const missing = Array.from({ length: 128 }, (_, code) => code)
    .filter((code) => tables.ids.get(spellBytes(String.fromCharCode(code))) === undefined)
    .map((code) => `\\x${code.toString(16).padStart(2, "0")}`);
  const splits = [...rules.patterns, ...(missing.length ? [`[${missing.join("")}]`] : [])].map(split);
  const bytes = { type: "ByteLevel", add_prefix_space: false, use_regex: false };
  return {
    tables,
    steps: { pre_tokenizer: { type: "Sequence", pretokenizers: [...splits, bytes] }, decoder: bytes },
    model: { ignore_merges: rules.takesWholeWords },
    addsBos: rules.addsBos ?? false,
  };
}

/** Spaces are spelled ▁, and a character with no token is spelled in bytes. */
function spaced(gguf: GgufModel, tokens: string[], tables: BpeTables, prefixes: boolean): Kind {
  const normalizers = [...(prefixes ? [{ type: "Prepend", prepend: SPACE }] : []), replace(" ", SPACE)];
  const strip = { type: "Strip", content: " ", start: Number(prefixes), stop: 0 };
  const decoders = [replace(SPACE, " "), { type: "ByteFallback" }, { type: "Fuse" }, strip];
  return {
    tables,
    steps: { normalizer: { type: "Sequence", normalizers }, decoder: { type: "Sequence", decoders } },
    model: { byte_fallback: true, unk_token: tokens[tokenIdOf(gguf, "unknown") ?? -1] },
    addsBos: true,
  };
}

const KINDS: Record<string, (gguf: GgufModel, tokens: string[]) => Kind> = {
  gpt2: byteLevel,
  llama(gguf, tokens) {
    const tables = new ScoredTables(tokens, tokenList(gguf, "scores", "number", []));
    return spaced(gguf, tokens, tables, gguf.metadata["tokenizer.ggml.add_space_prefix"] !== false);
  },
  gemma4(gguf, tokens) {
    const kind = spaced(gguf, tokens, mergedTables(tokens, tokenList(gguf, "merges", "string")), false);
    return { ...kind, steps: { ...kind.steps, pre_tokenizer: split("\\n+") } };
  },
};

function postProcessorOf(gguf: GgufModel, addsBos: boolean): Config {
  const idsOf = (role: string, usually: boolean): { ids: number[] } => {
    const id = tokenIdOf(gguf, role);
    return { ids: id !== undefined && (gguf.metadata[`tokenizer.ggml.add_${role}_token`] ?? usually) ? [id] : [] };
  };
  const [bos, eos] = [idsOf("bos", addsBos), idsOf("eos", false)];
  const single = [
    ...bos.ids.map(() => ({ SpecialToken: { id: "bos" } })),
    { Sequence: { id: "A" } },
    { SpecialToken: { id: "eos" } },
  ];
  return { type: "TemplateProcessing", single, special_tokens: { bos, eos } };
}

export function ggufVocabulary(gguf: GgufModel, controls: readonly string[]): Vocabulary {
  const name = String(gguf.metadata["tokenizer.ggml.model"]);
  if (!Object.hasOwn(KINDS, name)) refuse(gguf, "tokenizer.ggml.model", Object.keys(KINDS));
  const tokens = tokenList<string>(gguf, "tokens", "string");
  try {
    const { tables, steps, model, addsBos } = KINDS[name](gguf, tokens);
    const definition = {
      normalizer: null,
      pre_tokenizer: null,
      ...steps,
      model: { type: "BPE", vocab: {}, merges: [], ...model },
      added_tokens: addedTokensOf(gguf, tokens),
      post_processor: postProcessorOf(gguf, addsBos),
    };
    return new Vocabulary(definition, controls, tables);
  } catch (cause) {
    if (cause instanceof ModelError) throw cause;
    throw new ModelError("corrupt", `Can't read the tokenizer in ${gguf.label}: ${(cause as Error).message}`, {
      cause,
    });
  }
}
