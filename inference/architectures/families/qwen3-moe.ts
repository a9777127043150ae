import type { LlamaLike } from "../architecture.ts";
import { readAttentionBias, readUniformWindows } from "../common-keys.ts";
import { decoder, llamaBlocks } from "../decoder.ts";
import { type Experts, mixExperts, readExperts, route } from "../experts.ts";
import type { Family } from "../family.ts";
import { silu } from "../feed-forward.ts";
import { narrow } from "../wide.ts";
import { llama } from "./llama.ts";

interface Qwen3Moe extends LlamaLike {
  /** For each layer. Null for one with a plain feed-forward half. */
  experts: (Experts | null)[];
}

/** Qwen3 with a mixture of experts in some or all of its layers. A window is for all layers. */
export const qwen3Moe: Family<Qwen3Moe> = {
  defaults: {
    vocab_size: 151936,
    hidden_size: 2048,
    intermediate_size: 6144,
    num_hidden_layers: 24,
    num_attention_heads: 32,
    num_key_value_heads: 4,
    max_position_embeddings: 32768,
    sliding_window: 4096,
    decoder_sparse_step: 1,
    moe_intermediate_size: 768,
    num_experts_per_tok: 8,
    num_experts: 128,
  },
  read(config) {
    const dense = llama.read(config);
    const countKey = config.has("num_local_experts") ? "num_local_experts" : "num_experts";
    const denseLayers = config.get("mlp_only_layers") ?? [];
    if (!Array.isArray(denseLayers)) throw config.invalid("mlp_only_layers", "a list");
    const step = config.count("decoder_sparse_step");
    const experts = Array.from({ length: dense.layerCount }, (_, layer) =>
      denseLayers.includes(layer) || (layer + 1) % step || config.get(countKey) === 0
        ? null
        : readExperts(config, countKey, "num_experts_per_tok", Boolean(config.get("norm_topk_prob"))),
    );
    const windows = config.get("use_sliding_window") ? readUniformWindows(config) : dense.windows;
    return { ...dense, windows, queryKeyNorm: true, bias: readAttentionBias(config), experts };
  },
  build(layers, model) {
    const dense = llamaBlocks(layers, model);
    return decoder(layers, {
      ...dense,
      feedForward(input, layer) {
        const experts = model.experts[layer];
        if (!experts) return dense.feedForward(input, layer);
        const prefix = `model.layers.${layer}.mlp`;
        const routing = route(layers, input, `${prefix}.gate`, experts);
        return narrow(layers, mixExperts(layers, input, `${prefix}.experts`, experts, routing, silu));
      },
    });
  },
};
