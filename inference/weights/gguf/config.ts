// A GGUF file's metadata as the config.json that it was made from.
import type { Json, Keys } from "./family.ts";

/** The small tensors that say what each rotary frequency is divided by. */
export const ROPE_TENSORS = ["rope_freqs.weight", "rope_factors_short.weight", "rope_factors_long.weight"];

function yarn(keys: Keys, factor: number): Json {
  const scaling = (key: string): unknown => keys.get(`rope.scaling.${key}`);
  if ((scaling("yarn_ext_factor") ?? 1) !== 1) throw keys.unsupported("rope.scaling.yarn_ext_factor", "1");
  const magnitude = (slope: number): number => 1 + 0.1 * slope * Math.log(Math.max(factor, 1));
  const usual = magnitude(1) / magnitude(keys.number("rope.scaling.yarn_log_multiplier", 0));
  return {
    rope_type: "yarn",
    factor,
    attention_factor: keys.number("rope.scaling.yarn_attn_factor", usual) * keys.number("rope.scaling.attn_factor", 1),
    beta_fast: scaling("yarn_beta_fast"),
    beta_slow: scaling("yarn_beta_slow"),
    truncate: scaling("yarn_truncate") ?? true,
  };
}

function ropeScaling(keys: Keys, [divisors, short = divisors, long = divisors]: (number[] | undefined)[]): Json {
  const type = keys.get("rope.scaling.type") ?? "linear";
  const stated = keys.number("rope.scaling.factor", keys.number("rope.scale_linear", 1));
  const factor = type === "none" ? 1 : stated || 1;
  if (type === "yarn" && !short) return yarn(keys, factor);
  if (!["none", "linear", "longrope"].includes(String(type))) {
    throw keys.unsupported("rope.scaling.type", "none, linear, longrope, and yarn without rope_freqs");
  }
  const attention_factor = keys.number("rope.scaling.attn_factor", 1);
  if (!short || !long) {
    if (attention_factor !== 1) throw keys.unsupported("rope.scaling.attn_factor", "1 without rope factors");
    return factor === 1 ? { rope_type: "default" } : { rope_type: "linear", factor };
  }
  // Llama 3's scaling is stored as its result, which is longrope's with one list for all lengths.
  const [short_factor, long_factor] = [short, long].map((list) => list.map((divisor) => divisor * factor));
  return { rope_type: "longrope", short_factor, long_factor, attention_factor };
}

/** `ropeFactors` has the values of those of `ROPE_TENSORS` that the model has. */
export function sharedConfig(keys: Keys, ropeFactors: (number[] | undefined)[]): Json & { rope_parameters: Json } {
  if (keys.get("attention.causal") === false) throw keys.unsupported("attention.causal", "causal language models");
  const { headSize } = keys;
  const heads = keys.count("attention.head_count");
  const contextLength = keys.count("context_length");
  return {
    vocab_size: keys.tensor(/^token_embd\.weight$/)?.shape[0],
    hidden_size: keys.count("embedding_length"),
    // A model with experts in every layer may leave it out.
    intermediate_size:
      keys.get("expert_count") && !keys.get("feed_forward_length") ? undefined : keys.byLayer("feed_forward_length")[0],
    num_hidden_layers: keys.layerCount,
    num_attention_heads: heads,
    num_key_value_heads: keys.byLayer("attention.head_count_kv", heads).find(Boolean),
    head_dim: headSize,
    max_position_embeddings: contextLength,
    rms_norm_eps: keys.number("attention.layer_norm_rms_epsilon"),
    tie_word_embeddings: !keys.tensor(/^output\.weight$/),
    rope_parameters: {
      rope_theta: keys.number("rope.freq_base", 10000),
      partial_rotary_factor: keys.count("rope.dimension_count", headSize) / headSize,
      original_max_position_embeddings: keys.count("rope.scaling.original_context_length", contextLength),
      ...ropeScaling(keys, ropeFactors),
    },
  };
}
