import type { GgufFamily } from "../family.ts";
import { LLAMA_LAYER, MODULES } from "./common.ts";

export const lfm2: GgufFamily = {
  config(keys) {
    if (keys.get("attention.sliding_window")) throw keys.unsupported("attention.sliding_window", "full attention");
    return {
      model_type: "lfm2",
      layer_types: keys.byLayer("attention.head_count_kv").map((heads) => (heads ? "full_attention" : "conv")),
      norm_eps: keys.number("attention.layer_norm_rms_epsilon"),
      conv_L_cache: keys.count("shortconv.l_cache"),
      conv_bias: Boolean(keys.tensor(/\.shortconv\.\w+\.bias$/)),
      block_auto_adjust_ff_dim: false,
    };
  },
  modules: { ...MODULES, token_embd_norm: "model.embedding_norm", output_norm: "model.embedding_norm" },
  layerModules: {
    ...LLAMA_LAYER,
    attn_norm: "operator_norm",
    attn_output: "self_attn.out_proj",
    attn_q_norm: "self_attn.q_layernorm",
    attn_k_norm: "self_attn.k_layernorm",
    ffn_norm: "ffn_norm",
    ffn_gate: "feed_forward.w1",
    ffn_down: "feed_forward.w2",
    ffn_up: "feed_forward.w3",
    "shortconv.conv": "conv.conv",
    "shortconv.in_proj": "conv.in_proj",
    "shortconv.out_proj": "conv.out_proj",
  },
};
