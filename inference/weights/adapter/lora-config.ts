import { labelOf, type ModelFiles, readConfig } from "../../../sources/files.ts";
import { isObject } from "../../../sources/json.ts";
import { ModelError } from "../../../workers/model-error.ts";
import { Config } from "../config.ts";

export const ADAPTER_CONFIG = "adapter_config.json";

/** A value for all modules, and the patterns of those that have another. The first that matches counts. */
interface PerModule {
  usual: number;
  patterns: [pattern: string, value: number][];
}

/** What adapter_config.json says about the arithmetic. Which modules are changed shows in the tensors' names. */
export interface LoraConfig {
  rank: PerModule;
  alpha: PerModule;
  isRankStabilized: boolean;
  usesDora: boolean;
  /** The ends of the names of modules that were trained as copies. */
  savedModules: string[];
  /** The rows that were trained, by the end of their module's name. */
  trainedTokens: [module: string, rows: number[]][];
}

/** An adapter on this machine. */
export interface Adapter {
  label: string;
  file: string;
  lora: LoraConfig;
}

/** The other ways to start training subtract from the base model's weights, and the adapter doesn't hold the result. */
const STARTS_THAT_KEEP_THE_BASE = ["true", "false", "gaussian", "eva", "orthogonal", "mica", "nora"];
/** PEFT turns each new variant of LoRA on by a key of one of the first two forms. */
const VARIANT_KEY = /^use_|_config$|^(?:alora_invocation_tokens|layer_replication|target_parameters)$/;
const IMPLEMENTED_VARIANTS = ["use_rslora", "use_dora"];
/** These affect only how training starts, or where it runs. */
const TRAINING_KEY = /^(?:eva|corda|astra|loftq|lora_ga|runtime)_config$/;
export const MERGE = "Merge it into its base model with PEFT's merge_and_unload.";

const matcherOf = (pattern: string): RegExp => new RegExp(`^(.*\\.)?(${pattern})$`);

export function valueFor(module: string, { usual, patterns }: PerModule): number {
  return patterns.find(([pattern]) => matcherOf(pattern).test(module))?.[1] ?? usual;
}

export async function readAdapterConfig(
  files: ModelFiles,
): Promise<{ lora: LoraConfig; base?: string; revision?: string }> {
  const label = labelOf(files, ADAPTER_CONFIG);
  const values = await readConfig(files, ADAPTER_CONFIG);
  if (!values)
    throw new ModelError("not-found", `${files.label} has no ${ADAPTER_CONFIG}, so it is not a PEFT adapter`);
  const config = new Config(values, label);
  refuseUnimplemented(config, Object.keys(values), label);
  const [base, revision] = ["base_model_name_or_path", "revision"].map(
    (key) => String(config.get(key) ?? "") || undefined,
  );
  const savedModules = config.get("modules_to_save") ?? [];
  if (!Array.isArray(savedModules)) throw config.invalid("modules_to_save", "a list of names");
  const lora = {
    rank: readPerModule(config, "r", "rank_pattern"),
    alpha: readPerModule(config, "lora_alpha", "alpha_pattern"),
    isRankStabilized: Boolean(config.get("use_rslora")),
    usesDora: Boolean(config.get("use_dora")),
    savedModules: savedModules.map(String),
    trainedTokens: readTrainedTokens(config),
  };
  return { lora, base, revision };
}

function refuseUnimplemented(config: Config, keys: string[], label: string): void {
  const refusal = (key: string, remedy: string): ModelError =>
    new ModelError("unsupported", `${label}: ${key} ${JSON.stringify(config.get(key))} is not supported. ${remedy}`);
  if (!config.has("peft_type")) throw config.invalid("peft_type", '"LORA"');
  if (config.get("peft_type") !== "LORA") throw refusal("peft_type", `chatc implements LORA. ${MERGE}`);
  if ((config.get("task_type") ?? "CAUSAL_LM") !== "CAUSAL_LM") throw refusal("task_type", "chatc runs CAUSAL_LM.");
  if (!STARTS_THAT_KEEP_THE_BASE.includes(String(config.get("init_lora_weights") ?? true).toLowerCase())) {
    throw refusal("init_lora_weights", `Training changed the base model's own weights. ${MERGE}`);
  }
  for (const key of keys) {
    if (!VARIANT_KEY.test(key) || IMPLEMENTED_VARIANTS.includes(key) || TRAINING_KEY.test(key)) continue;
    const value = config.get(key);
    if (Array.isArray(value) ? value.length : value) throw refusal(key, MERGE);
  }
}

function readPerModule(config: Config, key: string, patternsKey: string): PerModule {
  const section = config.section(patternsKey);
  const patterns = Object.keys(config.get(patternsKey) ?? {});
  try {
    patterns.forEach(matcherOf);
  } catch {
    throw config.invalid(patternsKey, "keyed by regular expressions that JavaScript reads");
  }
  return { usual: config.number(key, 8), patterns: patterns.map((pattern) => [pattern, section.number(pattern)]) };
}

function readTrainedTokens(config: Config): LoraConfig["trainedTokens"] {
  const given = config.get("trainable_token_indices") ?? {};
  return Object.entries(isObject(given) ? given : { embed_tokens: given }).map(([module, rows]) => {
    if (Array.isArray(rows) && rows.every((row) => Number.isInteger(row) && row >= 0)) return [module, rows];
    throw config.invalid("trainable_token_indices", "a list of token ids, or such lists by module");
  });
}
