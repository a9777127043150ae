import type { Config } from "../../weights/config.ts";
import type { LlamaLike } from "../architecture.ts";
import { selfAttention } from "../attention/self-attention.ts";
import { readWindows } from "../common-keys.ts";
import { decoder, llamaBlocks } from "../decoder.ts";
import type { Family } from "../family.ts";
import { llama } from "./llama.ts";

interface SmolLM3 extends LlamaLike {
  rotates: boolean[];
}

/** Despite its name, `no_rope_layers` has a 1 for each layer that does rotate. A model that was cut may list more. */
function readRotates(config: Config, length: number): boolean[] {
  const flags = config.get("no_rope_layers");
  if (flags === undefined) {
    return Array.from({ length }, (_, layer) => (layer + 1) % config.count("no_rope_layer_interval") !== 0);
  }
  if (!Array.isArray(flags) || flags.length < length) throw config.invalid("no_rope_layers", `a list of ${length}`);
  return flags.map((flag) => Number(flag) !== 0);
}

/** Llama in which some layers aren't told positions. Those may have a window. */
export const smollm3: Family<SmolLM3> = {
  defaults: {
    vocab_size: 128256,
    hidden_size: 2048,
    intermediate_size: 11008,
    num_hidden_layers: 36,
    num_attention_heads: 16,
    num_key_value_heads: 4,
    max_position_embeddings: 32768,
    rope_theta: 2e6,
    no_rope_layer_interval: 4,
    tie_word_embeddings: true,
  },
  read(config) {
    const model = llama.read(config);
    const rotates = readRotates(config, model.layerCount);
    const slides = (layer: number): boolean => Boolean(config.get("use_sliding_window")) && !rotates[layer];
    return { ...model, rotates, windows: readWindows(config, config.optionalCount("sliding_window"), slides) };
  },
  build: (layers, model) =>
    decoder(layers, {
      ...llamaBlocks(layers, model),
      mixer: (input, layer) =>
        selfAttention(layers, input, layer, { ...model, rope: model.rotates[layer] ? model.rope : null }),
    }),
};
