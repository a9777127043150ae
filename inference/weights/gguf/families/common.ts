import type { Keys, Restoration } from "../family.ts";

export const MODULES = { token_embd: "model.embed_tokens", output_norm: "model.norm", output: "lm_head" };
export const HEAD_NORMS = { attn_q_norm: "self_attn.q_norm", attn_k_norm: "self_attn.k_norm" };
export const LLAMA_LAYER = {
  attn_norm: "input_layernorm",
  attn_q: "self_attn.q_proj",
  attn_k: "self_attn.k_proj",
  attn_v: "self_attn.v_proj",
  attn_output: "self_attn.o_proj",
  ffn_norm: "post_attention_layernorm",
  ffn_gate: "mlp.gate_proj",
  ffn_up: "mlp.up_proj",
  ffn_down: "mlp.down_proj",
};

/** The converter adds the 1 that these families add to a norm's weights as they run. */
export const OFFSET_NORM: Restoration = { originalOf: (stored) => stored - 1 };

export function expertsUnder(prefix: string): Record<string, string[]> {
  const [gate, up, down] = ["gate", "up", "down"].map((part) => `${prefix}.*.${part}_proj`);
  return { ffn_gate_exps: [gate], ffn_up_exps: [up], ffn_gate_up_exps: [gate, up], ffn_down_exps: [down] };
}

export function biases(keys: Keys): Record<string, boolean> {
  return {
    attention_bias: Boolean(keys.tensor(/\.attn_(?:[qkv]|output)\.bias$/)),
    mlp_bias: Boolean(keys.tensor(/\.ffn_(?:gate|up|down)\.bias$/)),
  };
}
