import type { LlamaLike } from "../architecture.ts";
import { readWindows } from "../common-keys.ts";
import type { Family } from "../family.ts";
import { llama } from "./llama.ts";

/** Llama with biased queries, keys and values. Its later layers may have a window. */
export const qwen2: Family<LlamaLike> = {
  defaults: {
    ...llama.defaults,
    vocab_size: 151936,
    intermediate_size: 22016,
    max_position_embeddings: 32768,
    num_key_value_heads: 32,
    sliding_window: 4096,
    max_window_layers: 28,
  },
  read(config) {
    const window = config.get("use_sliding_window") ? config.optionalCount("sliding_window") : undefined;
    const windows = readWindows(config, window, (layer) => layer >= config.number("max_window_layers"));
    return { ...llama.read(config), windows, bias: { queryKeyValue: true } };
  },
  build: llama.build,
};
