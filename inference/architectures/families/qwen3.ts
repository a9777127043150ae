import type { LlamaLike } from "../architecture.ts";
import { readAttentionBias } from "../common-keys.ts";
import type { Family } from "../family.ts";
import { qwen2 } from "./qwen2.ts";

/** Qwen2 with a norm on each query and key head. */
export const qwen3: Family<LlamaLike> = {
  defaults: { ...qwen2.defaults, head_dim: 128 },
  read: (config) => ({ ...qwen2.read(config), queryKeyNorm: true, bias: readAttentionBias(config) }),
  build: qwen2.build,
};
