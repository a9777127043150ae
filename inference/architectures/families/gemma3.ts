import type { Config } from "../../weights/config.ts";
import { attend, queryKeyValue } from "../attention/self-attention.ts";
import type { Family } from "../family.ts";
import {
  GEMMA_DEFAULTS,
  type Gemma,
  GemmaLayers,
  type LayerType,
  readGemma,
  readGemmaLayerTypes,
  readLayerRope,
} from "../gemma-layers.ts";
import { withImages } from "../image-inputs.ts";
import { narrow } from "../wide.ts";

interface Gemma3 extends Gemma {
  attentionScale: number;
}

/** transformers 4 had a key for each layer type's theta, and scaled only the layers that see all positions. */
function ropeParameters(config: Config, type: LayerType): Config {
  const isFull = type === "full_attention";
  const rope_theta = config.positive(isFull ? "rope_theta" : "rope_local_base_freq");
  const stated = config.section("rope_parameters").section(type).withDefaults({ rope_theta });
  return isFull ? stated.with(config.section("rope_scaling").values) : stated;
}

/** Sliding and full layers, each kind with its own rope. As in transformers, `attn_logit_softcapping` has no effect. */
export const gemma3: Family<Gemma3> = {
  defaults: {
    ...GEMMA_DEFAULTS,
    vocab_size: 262208,
    num_hidden_layers: 26,
    query_pre_attn_scalar: 256,
    sliding_window: 4096,
    sliding_window_pattern: 6,
    rope_theta: 1e6,
    rope_local_base_freq: 1e4,
  },
  textModelOf: ["gemma3"],
  multimodalOverrides: { final_logit_softcapping: null },
  read(config) {
    if (config.get("use_bidirectional_attention")) throw config.unsupported("use_bidirectional_attention", "false");
    if (config.has("per_layer_config")) throw config.unsupported("per_layer_config", "one config for all layers");
    const layerTypes = readGemmaLayerTypes(config, config.count("sliding_window_pattern", 6));
    const headSize = config.count("head_dim");
    return {
      ...readGemma(config, layerTypes, (type) => readLayerRope(config, ropeParameters(config, type), headSize)),
      normOffset: 1,
      attentionScale: config.positive("query_pre_attn_scalar") ** -0.5,
    };
  },
  readImageUse: () => ({ isTwoWay: true }),
  build(layers, model) {
    const { headSize, hasAttentionBias, ropes, layerTypes, attentionScale: scale } = model;
    const gemma = new GemmaLayers(layers, model);
    return gemma.decoder(withImages(layers, gemma.embed(), "float32"), {
      attention(input, layer) {
        const prefix = `model.layers.${layer}.self_attn`;
        const packed = queryKeyValue(layers, narrow(layers, input), prefix, hasAttentionBias);
        const [query, key] = ["q_norm", "k_norm"].map((name) => gemma.headNorm(`${prefix}.${name}`, headSize));
        const rope = ropes[layerTypes[layer]] ?? null;
        const attended = attend(layers, { layer, packed, norms: [query, key] }, { rope, scale });
        return gemma.attentionOutput(attended, layer, headSize);
      },
      feedForward: (input, layer) => gemma.feedForward(input, layer),
    });
  },
};
