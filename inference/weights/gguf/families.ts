// What llama.cpp's converter does to each family, backwards.
import type { GgufFamily, Keys, Restoration } from "./family.ts";

const MODULES = { token_embd: "model.embed_tokens", output_norm: "model.norm", output: "lm_head" };
const NORMS = { attn_norm: "input_layernorm", ffn_norm: "post_attention_layernorm" };
const HEAD_NORMS = { attn_q_norm: "self_attn.q_norm", attn_k_norm: "self_attn.k_norm" };
const ATTENTION = {
  attn_q: "self_attn.q_proj",
  attn_k: "self_attn.k_proj",
  attn_v: "self_attn.v_proj",
  attn_output: "self_attn.o_proj",
};
const FEED_FORWARD = { ffn_gate: "mlp.gate_proj", ffn_up: "mlp.up_proj", ffn_down: "mlp.down_proj" };
const LLAMA_LAYER = { ...NORMS, ...ATTENTION, ...FEED_FORWARD };

/** transformers rotates a head's two halves against each other. llama.cpp's Llama rotates neighbouring rows. */
function separateHalves(module: string, { headSize }: Keys): Restoration | undefined {
  if (module !== "attn_q" && module !== "attn_k") return undefined;
  const half = headSize / 2;
  return { rowOf: (row) => row - (row % headSize) + 2 * (row % half) + Math.floor((row % headSize) / half) };
}

function biases(keys: Keys): Record<string, boolean> {
  return {
    attention_bias: Boolean(keys.tensor(/\.attn_(?:[qkv]|output)\.bias$/)),
    mlp_bias: Boolean(keys.tensor(/\.ffn_(?:gate|up|down)\.bias$/)),
  };
}

/** Mistral too, whose window the converter leaves out. */
const llama: GgufFamily = {
  config: (keys) => ({ model_type: "llama", ...biases(keys) }),
  modules: MODULES,
  layerModules: LLAMA_LAYER,
  restore: separateHalves,
};

const qwen2: GgufFamily = { config: () => ({ model_type: "qwen2" }), modules: MODULES, layerModules: LLAMA_LAYER };

const qwen3: GgufFamily = {
  config: (keys) => ({ model_type: "qwen3", ...biases(keys) }),
  modules: MODULES,
  layerModules: { ...LLAMA_LAYER, ...HEAD_NORMS },
};

export const GGUF_FAMILIES: Record<string, GgufFamily> = { llama, qwen2, qwen3 };
