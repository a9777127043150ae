import type { LlamaLike } from "../architecture.ts";
import { readAttentionBias, readSizes, requireSilu } from "../common-keys.ts";
import { decoder, llamaBlocks } from "../decoder.ts";
import type { Family } from "../family.ts";
import { readRope } from "../rope.ts";

export const llama: Family<LlamaLike> = {
  defaults: {
    vocab_size: 32000,
    hidden_size: 4096,
    intermediate_size: 11008,
    num_hidden_layers: 32,
    num_attention_heads: 32,
    max_position_embeddings: 2048,
  },
  textModelOf: ["idefics3", "llava", "llava_next"],
  read(config) {
    requireSilu(config);
    const sizes = readSizes(config);
    const bias = { ...readAttentionBias(config), mlp: Boolean(config.get("mlp_bias")) };
    return { ...sizes, rope: readRope(config, sizes.headSize), bias };
  },
  build: (layers, model) => decoder(layers, llamaBlocks(layers, model)),
};
