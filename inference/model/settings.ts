import { labelOf, type ModelFiles, readConfig } from "../../sources/files.ts";
import type { BannedTokens } from "../sampling/bans.ts";
import { Config } from "../weights/config.ts";
import type { ExportedGraphs } from "../weights/export-files.ts";
import { type Defaults, readDefaults } from "./plan.ts";

/** What a model's config files say about generating from it. */
export interface Settings {
  /** config.json */
  config: Config;
  /** Infinite for a model that states none. */
  contextLength: number;
  headSize: number | undefined;
  vocabularySize: number | undefined;
  endTokens: number[];
  defaults: Defaults;
  /** The files that genai_config.json names. */
  namedGraphs: Partial<ExportedGraphs>;
}

function readEndTokens(config: Config): number[] {
  const ids = [config.get("eos_token_id") ?? []].flat();
  if (!ids.every(Number.isInteger)) throw config.invalid("eos_token_id", "a token id or a list of them");
  return ids as number[];
}

const isIds = (value: unknown): value is number[] =>
  Array.isArray(value) && value.every((id) => Number.isInteger(id) && id >= 0);

function readBanned(config: Config, endTokens: number[]): BannedTokens | undefined {
  const [always, first] = ["suppress_tokens", "begin_suppress_tokens"].map((key) => {
    const ids = config.get(key) ?? [];
    if (!isIds(ids)) throw config.invalid(key, "a list of token ids");
    return ids;
  });
  const bad = config.get("bad_words_ids") ?? [];
  if (!Array.isArray(bad) || !bad.every((word) => isIds(word) && word.length > 0))
    throw config.invalid("bad_words_ids", "a list of lists of token ids");
  // As in transformers, an end token alone is no bad word.
  const kept = (bad as number[][]).filter((word) => word.length > 1 || !endTokens.includes(word[0]));
  const words = [...always.map((id) => [id]), ...kept];
  return words.length || first.length ? { words, first } : undefined;
}

function readHeadSize(text: Config): number | undefined {
  const width = text.optionalCount("hidden_size");
  const heads = text.optionalCount("num_attention_heads");
  return text.optionalCount("head_dim") ?? (width && heads && Math.floor(width / heads));
}

function readFileName(graph: Config): string | undefined {
  const name = graph.get("filename");
  if (name !== undefined && typeof name !== "string") throw graph.invalid("filename", "a file's name");
  return name?.replace(/^\.\//, "");
}

export async function readSettings(files: ModelFiles): Promise<Settings> {
  const { gguf } = files;
  const inHeader = gguf && (await import("./gguf-settings.ts")).ggufSettings(gguf);
  const names = ["config.json", "generation_config.json", "genai_config.json"];
  const found = await Promise.all(names.map((name) => inHeader?.[name] ?? readConfig(files, name)));
  const [config, generation, genai] = names.map(
    (name, index) => new Config(found[index] ?? {}, gguf?.label ?? labelOf(files, name)),
  );
  const text = config.has("text_config") ? config.section("text_config") : config;
  // onnxruntime-genai's exports have their own config in place of transformers' two.
  const exported = genai.section("model");
  const ending = [generation, config, text].find((place) => place.has("eos_token_id")) ?? exported;
  const endTokens = readEndTokens(ending);
  // transformers looks in config.json only if there is no generation_config.json.
  const banned = readBanned(found[1] ? generation : config, endTokens);
  return {
    config,
    contextLength:
      exported.optionalCount("context_length") ??
      text.optionalCount("max_position_embeddings") ??
      text.optionalCount("n_positions") ??
      Number.POSITIVE_INFINITY,
    headSize: exported.section("decoder").optionalCount("head_size") ?? readHeadSize(text),
    vocabularySize: exported.optionalCount("vocab_size") ?? text.optionalCount("vocab_size"),
    endTokens,
    defaults: { ...readDefaults(generation), banned },
    namedGraphs: {
      decoder: readFileName(exported.section("decoder")),
      embedding: readFileName(exported.section("embedding")),
    },
  };
}
