import type { LlamaLike } from "../architecture.ts";
import { readAttentionBias } from "../common-keys.ts";
import type { Family } from "../family.ts";
import { readPairAxes } from "../image-inputs.ts";
import { llama } from "./llama.ts";
import { qwen3 } from "./qwen3.ts";

/** Qwen3 with no window. An image's positions have three parts, and it adds more features after the first layers. */
export const qwen3Vl: Family<LlamaLike> = {
  defaults: { ...qwen3.defaults, max_position_embeddings: 128000, rope_theta: 5e5 },
  textModelOf: ["qwen3_vl"],
  read: (config) => ({ ...llama.read(config), queryKeyNorm: true, bias: readAttentionBias(config) }),
  readImageUse: (config, { rope }, { deepstackLayers }) => ({
    deepstack: deepstackLayers.length,
    pairAxes: readPairAxes(config, rope, [24, 20, 20]),
  }),
  build: qwen3.build,
};
