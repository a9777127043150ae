import type { Config } from "../../weights/config.ts";
import type { Architecture } from "../architecture.ts";
import { attend, queryKeyValue } from "../attention/self-attention.ts";
import { readHybridLayers, readLayerTypes, readSizes } from "../common-keys.ts";
import { decoder } from "../decoder.ts";
import type { Family } from "../family.ts";
import { gatedFeedForward } from "../feed-forward.ts";
import type { Layers } from "../layers.ts";
import { asActivations, CarriedState, type Convolution, causalConvolution, convolutionState } from "../recurrent.ts";
import { type Rope, readRope } from "../rope.ts";

interface Lfm2 extends Architecture {
  rope: Rope;
  attentionLayers: number[];
  convolution: Convolution;
}

/** The stated width is that of an ungated layer with as many weights, unless the config says otherwise. */
function readFeedForwardWidth(config: Config): number {
  const stated = config.count(config.has("block_ff_dim") ? "block_ff_dim" : "intermediate_size");
  if (!config.get("block_auto_adjust_ff_dim")) return stated;
  const gated = Math.floor((2 * stated) / 3);
  if (!config.has("block_ffn_dim_multiplier")) return gated;
  const step = config.count("block_multiple_of");
  return step * Math.ceil(Math.floor(config.positive("block_ffn_dim_multiplier") * gated) / step);
}

function readTypes(config: Config): string[] {
  const listed = config.get("full_attn_idxs");
  if (listed !== undefined && !Array.isArray(listed)) throw config.invalid("full_attn_idxs", "a list");
  return readLayerTypes(config, ["full_attention", "conv"], (layer) =>
    !listed || listed.includes(layer) ? "full_attention" : "conv",
  );
}

function attention(layers: Layers, model: Lfm2, input: string, layer: number): string {
  const { hiddenSize, heads, headSize, attentionLayers } = model;
  const prefix = `model.layers.${layer}.self_attn`;
  const [query, key] = ["q", "k"].map((part) => layers.normWeight(`${prefix}.${part}_layernorm`, headSize));
  const packed = queryKeyValue(layers, input, prefix);
  const attended = attend(layers, { layer: attentionLayers.indexOf(layer), packed, norms: [query, key] }, model);
  return layers.linear(attended, heads * headSize, [[`${prefix}.out_proj`, hiddenSize]]);
}

/** A short convolution with a gate before it and one after. */
function gatedConvolution(
  layers: Layers,
  { hiddenSize: width, convolution }: Lfm2,
  input: string,
  layer: number,
): string {
  const { graph } = layers;
  const prefix = `model.layers.${layer}.conv`;
  const projected = layers.linear(input, width, [[`${prefix}.in_proj`, 3 * width]], convolution.biased);
  const [gateBefore, gateAfter, values] = graph.split(projected, -1, width, width, width);
  const state = new CarriedState(layers, `conv.${layer}`);
  const mixed = causalConvolution(
    layers,
    state,
    graph.apply("Mul", [gateBefore, values]),
    `${prefix}.conv`,
    convolution,
  );
  const gated = graph.apply("Mul", [gateAfter, asActivations(layers, mixed, width)]);
  return layers.linear(gated, width, [[`${prefix}.out_proj`, width]], convolution.biased);
}

/** Liquid AI's models, in which most layers have a convolution in place of attention. */
export const lfm2: Family<Lfm2> = {
  defaults: {
    vocab_size: 65536,
    hidden_size: 2560,
    intermediate_size: 12288,
    num_hidden_layers: 32,
    num_attention_heads: 32,
    num_key_value_heads: 8,
    max_position_embeddings: 128000,
    norm_eps: 1e-5,
    tie_word_embeddings: true,
    rope_theta: 1e6,
    conv_L_cache: 3,
    block_multiple_of: 256,
    block_ffn_dim_multiplier: 1,
    block_auto_adjust_ff_dim: true,
  },
  textModelOf: ["lfm2_vl"],

  read(config) {
    const sizes = readSizes(config);
    const convolution = {
      channels: sizes.hiddenSize,
      kernelSize: config.count("conv_L_cache"),
      biased: Boolean(config.get("conv_bias")),
    };
    return {
      ...sizes,
      ...readHybridLayers(config, readTypes(config), { conv: convolutionState(convolution) }),
      intermediateSize: readFeedForwardWidth(config),
      normEpsilon: config.positive("norm_eps"),
      tiedEmbeddings: Boolean(config.get("tie_embedding") ?? sizes.tiedEmbeddings),
      rope: readRope(config, sizes.headSize),
      convolution,
    };
  },

  build: (layers, model) =>
    decoder(layers, {
      mixer: (input, layer) =>
        (model.attentionLayers.includes(layer) ? attention : gatedConvolution)(layers, model, input, layer),
      feedForward: (input, layer) =>
        gatedFeedForward(layers, input, `model.layers.${layer}.feed_forward`, { names: ["w1", "w3", "w2"] }),
      norms: { mixer: "operator_norm", feedForward: "ffn_norm", final: "embedding_norm" },
    }),
};
