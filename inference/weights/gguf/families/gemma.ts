import type { GgufFamily, Json, Keys } from "../family.ts";
import { expertsUnder, HEAD_NORMS, LLAMA_LAYER, MODULES, OFFSET_NORM } from "./common.ts";

const GEMMA_LAYER = {
  ...LLAMA_LAYER,
  ...HEAD_NORMS,
  post_attention_norm: "post_attention_layernorm",
  ffn_norm: "pre_feedforward_layernorm",
  post_ffw_norm: "post_feedforward_layernorm",
};
/** A file doesn't state attention's scale. llama.cpp knows by its depth the one model whose scale isn't its heads'. */
const DEEPEST_GEMMA_3 = 62;
/** The converter stops a frequency by dividing it by far more than this. */
const STOPPING_DIVISOR = 1e20;

function slidingLayers(keys: Keys): boolean[] {
  const pattern = keys.get("attention.sliding_window_pattern") ?? 6;
  if (Array.isArray(pattern)) return pattern.map(Boolean);
  const hasWindow = Boolean(keys.get("attention.sliding_window"));
  return Array.from({ length: keys.layerCount }, (_, layer) => hasWindow && (layer + 1) % Number(pattern) !== 0);
}

function gemmaConfig(keys: Keys, fullRope: Json): Json {
  return {
    layer_types: slidingLayers(keys).map((slides) => (slides ? "sliding_attention" : "full_attention")),
    sliding_window: keys.get("attention.sliding_window"),
    final_logit_softcapping: keys.get("final_logit_softcapping") || null,
    rope_parameters: {
      full_attention: fullRope,
      sliding_attention: { rope_type: "default", rope_theta: keys.number("rope.freq_base_swa", 10000) },
    },
  };
}

export const gemma3: GgufFamily = {
  config: (keys, rope) => ({
    model_type: "gemma3_text",
    ...gemmaConfig(keys, rope),
    query_pre_attn_scalar:
      keys.layerCount === DEEPEST_GEMMA_3
        ? keys.count("embedding_length") / keys.count("attention.head_count")
        : keys.headSize,
  }),
  modules: MODULES,
  layerModules: GEMMA_LAYER,
  restore: (module) => (module.endsWith("_norm") ? OFFSET_NORM : undefined),
};

function proportionalRope({ rope_theta, short_factor }: Json): Json {
  const divisors = (short_factor ?? [1]) as number[];
  const turned = divisors.filter((divisor) => divisor < STOPPING_DIVISOR).length;
  return { rope_type: "proportional", rope_theta, partial_rotary_factor: turned / divisors.length };
}

export const gemma4: GgufFamily = {
  config(keys, rope) {
    const slides = slidingLayers(keys);
    const [heads, widths] = [keys.byLayer("attention.head_count_kv"), keys.byLayer("feed_forward_length")];
    const shapeOf = (layer: number): Json => ({
      head_dim: slides[layer] ? keys.count("attention.key_length_swa") : keys.headSize,
      num_key_value_heads: heads[layer],
    });
    return {
      model_type: "gemma4_text",
      ...gemmaConfig(keys, proportionalRope(rope)),
      per_layer_config: Object.fromEntries(slides.map((_, layer) => [layer, shapeOf(layer)])),
      attention_k_eq_v: !keys.tensor(new RegExp(`^blk\\.${slides.indexOf(false)}\\.attn_v\\.`)),
      num_kv_shared_layers: keys.get("attention.shared_kv_layers"),
      use_double_wide_mlp: widths.at(-1) !== widths[0],
      hidden_size_per_layer_input: keys.number("embedding_length_per_layer_input"),
      vocab_size_per_layer_input: keys.tensor(/^per_layer_token_embd\./)?.shape[0],
      enable_moe_block: Boolean(keys.get("expert_count")),
      num_experts: keys.get("expert_count"),
      top_k_experts: keys.get("expert_used_count"),
      moe_intermediate_size: keys.get("expert_feed_forward_length"),
    };
  },
  modules: {
    ...MODULES,
    per_layer_token_embd: "model.embed_tokens_per_layer",
    per_layer_model_proj: "model.per_layer_model_projection",
    per_layer_proj_norm: "model.per_layer_projection_norm",
  },
  layerModules: {
    ...GEMMA_LAYER,
    ...expertsUnder("experts"),
    inp_gate: "per_layer_input_gate",
    proj: "per_layer_projection",
    post_norm: "post_per_layer_input_norm",
    pre_ffw_norm_2: "pre_feedforward_layernorm_2",
    post_ffw_norm_1: "post_feedforward_layernorm_1",
    post_ffw_norm_2: "post_feedforward_layernorm_2",
    ffn_gate_inp: "router.proj",
    "ffn_gate_inp.scale": "router.scale",
    "ffn_down_exps.scale": "router.per_expert_scale",
    "layer_output_scale.weight": "layer_scalar",
  },
};
