import type { LlamaLike } from "../architecture.ts";
import { readUniformWindows } from "../common-keys.ts";
import type { Family } from "../family.ts";
import { llama } from "./llama.ts";

/** Llama with a sliding window, and never a bias. */
export const mistral: Family<LlamaLike> = {
  defaults: {
    ...llama.defaults,
    intermediate_size: 14336,
    max_position_embeddings: 131072,
    num_key_value_heads: 8,
    sliding_window: 4096,
  },
  textModelOf: ["mistral3"],
  read: (config) => ({ ...llama.read(config), windows: readUniformWindows(config), bias: {} }),
  build: llama.build,
};
