import { labelOf, type ModelFiles, readConfig } from "../../sources/files.ts";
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
  const [config, generation, genai] = await Promise.all(
    ["config.json", "generation_config.json", "genai_config.json"].map(
      async (name) =>
        new Config(inHeader?.[name] ?? (await readConfig(files, name)) ?? {}, gguf?.label ?? labelOf(files, name)),
    ),
  );
  const text = config.has("text_config") ? config.section("text_config") : config;
  // onnxruntime-genai's exports have their own config in place of transformers' two.
  const exported = genai.section("model");
  const ending = [generation, config, text].find((place) => place.has("eos_token_id")) ?? exported;
  return {
    config,
    contextLength:
      exported.optionalCount("context_length") ??
      text.optionalCount("max_position_embeddings") ??
      text.optionalCount("n_positions") ??
      Number.POSITIVE_INFINITY,
    headSize: exported.section("decoder").optionalCount("head_size") ?? readHeadSize(text),
    vocabularySize: exported.optionalCount("vocab_size") ?? text.optionalCount("vocab_size"),
    endTokens: readEndTokens(ending),
    defaults: readDefaults(generation),
    namedGraphs: {
      decoder: readFileName(exported.section("decoder")),
      embedding: readFileName(exported.section("embedding")),
    },
  };
}
