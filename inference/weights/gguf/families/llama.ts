import type { GgufFamily, Keys, Restoration } from "../family.ts";
import { biases, LLAMA_LAYER, MODULES } from "./common.ts";

/** transformers rotates a head's two halves against each other. llama.cpp's Llama rotates neighbouring rows. */
function separateHalves(module: string, { headSize }: Keys): Restoration | undefined {
  if (module !== "attn_q" && module !== "attn_k") return undefined;
  const half = headSize / 2;
  return { rowOf: (row) => row - (row % headSize) + 2 * (row % half) + Math.floor((row % headSize) / half) };
}

/** Mistral too, whose window the converter leaves out. */
export const llama: GgufFamily = {
  config: (keys) => ({ model_type: "llama", ...biases(keys) }),
  modules: MODULES,
  layerModules: LLAMA_LAYER,
  restore: separateHalves,
};

export const smollm3: GgufFamily = { ...llama, config: (keys) => ({ model_type: "smollm3", ...biases(keys) }) };

export const granite: GgufFamily = {
  ...llama,
  config(keys) {
    if (keys.get("rope.scaling.finetuned") === false) throw keys.unsupported("rope.scaling.finetuned", "true");
    return {
      model_type: "granite",
      ...biases(keys),
      attention_multiplier: keys.number("attention.scale", 0) || keys.headSize ** -0.5,
      embedding_multiplier: keys.number("embedding_scale", 0) || 1,
      residual_multiplier: keys.number("residual_scale", 0) || 1,
      logits_scaling: keys.number("logit_scale"),
    };
  },
};

export const mistral3: GgufFamily = {
  ...llama,
  config: (keys, rope) => ({
    model_type: "ministral3",
    rope_parameters: { ...rope, llama_4_scaling_beta: keys.number("attention.temperature_scale", 0) },
  }),
};

/** As in llama.cpp, the window is not heeded: converted files don't state it rightly. */
export const phi3: GgufFamily = {
  config: (_, { original_max_position_embeddings }) => ({ model_type: "phi3", original_max_position_embeddings }),
  modules: MODULES,
  layerModules: {
    attn_norm: LLAMA_LAYER.attn_norm,
    attn_qkv: "self_attn.qkv_proj",
    attn_output: LLAMA_LAYER.attn_output,
    ffn_norm: LLAMA_LAYER.ffn_norm,
    ffn_up: "mlp.gate_up_proj",
    ffn_down: LLAMA_LAYER.ffn_down,
  },
};
