import type { Config } from "../../weights/config.ts";
import type { LlamaLike } from "../architecture.ts";
import { attend } from "../attention/self-attention.ts";
import { readSizes, readUniformWindows, requireSilu } from "../common-keys.ts";
import { decoder } from "../decoder.ts";
import type { Family } from "../family.ts";
import { fusedFeedForward } from "../feed-forward.ts";
import { readRope, ropeParameters, ropeTypeKey } from "../rope.ts";
import { llama } from "./llama.ts";

/** The first configs have other names for longrope. */
function withLongRopeNamed(config: Config): Config {
  const parameters = ropeParameters(config);
  if (!["su", "yarn"].includes(String(parameters.get(ropeTypeKey(parameters))))) return config;
  return config.with({ rope_scaling: { ...parameters.values, rope_type: "longrope" } });
}

/** Phi-3 and Phi-4: Llama with fused projections, and heads that may be turned only in part. */
export const phi3: Family<LlamaLike> = {
  defaults: {
    ...llama.defaults,
    vocab_size: 32064,
    hidden_size: 3072,
    intermediate_size: 8192,
    max_position_embeddings: 4096,
    original_max_position_embeddings: 4096,
    rms_norm_eps: 1e-5,
  },
  read(config) {
    requireSilu(config);
    const sizes = readSizes(config);
    const rope = readRope(withLongRopeNamed(config), sizes.headSize, { mayBePartial: true });
    return { ...sizes, rope, windows: readUniformWindows(config), bias: {} };
  },
  build(layers, model) {
    const { hiddenSize, heads, keyValueHeads, headSize } = model;
    const packedWidth = (heads + 2 * keyValueHeads) * headSize;
    return decoder(layers, {
      mixer(input, layer) {
        const prefix = `model.layers.${layer}.self_attn`;
        const packed = layers.linear(
          input,
          hiddenSize,
          [[`${prefix}.qkv_proj`, packedWidth]],
          false,
          layers.finerDtype,
        );
        const attended = attend(layers, { layer, packed }, model);
        return layers.linear(attended, heads * headSize, [[`${prefix}.o_proj`, hiddenSize]]);
      },
      feedForward(input, layer) {
        const prefix = `model.layers.${layer}.mlp`;
        return fusedFeedForward(layers, input, `${prefix}.gate_up_proj`, `${prefix}.down_proj`);
      },
    });
  },
};
