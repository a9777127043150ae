import { selfAttention } from "../attention/self-attention.ts";
import { readLayerTypes } from "../common-keys.ts";
import type { Family } from "../family.ts";
import { fusedFeedForward } from "../feed-forward.ts";
import { type Granite, granite, graniteDecoder } from "./granite.ts";

interface Granite4 extends Granite {
  rotates: boolean;
}

/** The Granite 4 models that have neither Mamba layers nor experts: Granite with a fused feed-forward layer. */
export const granitemoehybrid: Family<Granite4> = {
  defaults: { ...granite.defaults, num_local_experts: 8, shared_intermediate_size: 1024 },
  read(config) {
    readLayerTypes<string>(config, ["attention", "full_attention"], () => "mamba");
    if (config.get("num_local_experts") !== 0) throw config.unsupported("num_local_experts", "0");
    return {
      ...granite.read(config),
      intermediateSize: config.count("shared_intermediate_size"),
      rotates: config.get("position_embedding_type") === "rope",
    };
  },
  build: (layers, model) =>
    graniteDecoder(layers, model, {
      mixer: (input, layer) =>
        selfAttention(layers, input, layer, { ...model, rope: model.rotates ? model.rope : null }),
      feedForward(input, layer) {
        const prefix = `model.layers.${layer}.shared_mlp`;
        return fusedFeedForward(layers, input, `${prefix}.input_linear`, `${prefix}.output_linear`);
      },
    }),
};
