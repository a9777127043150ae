import type { Config } from "../../weights/config.ts";
import type { LlamaLike } from "../architecture.ts";
import { rmsNorm } from "../attention/cache-design.ts";
import { attend, queryKeyValue } from "../attention/self-attention.ts";
import { readAttentionBias, readHybridLayers, readLayerTypes, readSizes, requireSilu } from "../common-keys.ts";
import { type Blocks, decoder, llamaBlocks } from "../decoder.ts";
import type { Family } from "../family.ts";
import { silu } from "../feed-forward.ts";
import { readPairAxes } from "../image-inputs.ts";
import type { Layers } from "../layers.ts";
import {
  asActivations,
  CarriedState,
  type Convolution,
  causalConvolution,
  convolutionState,
  inOneRow,
  wideWeight,
} from "../recurrent.ts";
import { readRope } from "../rope.ts";

/** The heads of linear attention. Queries have as many as keys, and each serves a group of the values'. */
interface DeltaHeads {
  keyHeads: number;
  keySize: number;
  valueHeads: number;
  valueSize: number;
}

export interface Qwen3_5 extends LlamaLike {
  attentionLayers: number[];
  delta: DeltaHeads;
  convolution: Convolution;
}

const UNIT_LENGTH_EPSILON = 1e-6;

function readTypes(config: Config): string[] {
  // The last three are older names.
  const known = ["full_attention", "linear_attention", "attention", "conv", "mamba"];
  const types = readLayerTypes(config, known, (layer) =>
    (layer + 1) % config.count("full_attention_interval") ? "linear_attention" : "full_attention",
  );
  return types.map((type) => (type === "attention" ? "full_attention" : type));
}

function readDeltaHeads(config: Config): DeltaHeads {
  const [keyHeads, valueHeads] = [config.count("linear_num_key_heads"), config.count("linear_num_value_heads")];
  if (valueHeads % keyHeads) throw config.invalid("linear_num_key_heads", "a divisor of linear_num_value_heads");
  const [keySize, valueSize] = [config.count("linear_key_head_dim"), config.count("linear_value_head_dim")];
  return { keyHeads, keySize, valueHeads, valueSize };
}

/** Attention whose query projection also gives, head by head, a gate for its result. */
function gatedAttention(layers: Layers, model: Qwen3_5, input: string, layer: number): string {
  const { graph } = layers;
  const { hiddenSize, heads, keyValueHeads, headSize, bias, attentionLayers } = model;
  const prefix = `model.layers.${layer}.self_attn`;
  const width = heads * headSize;
  const projected = queryKeyValue(layers, input, prefix, bias.queryKeyValue, 2 * width);
  const [pairs, keysAndValues] = graph.split(projected, -1, 2 * width, 2 * keyValueHeads * headSize);
  const [queries, gate] = graph
    .split(graph.reshape(pairs, -1, 2 * headSize), -1, headSize, headSize)
    .map((part) => inOneRow(layers, part, width));
  const [query, key] = ["q", "k"].map((part) => layers.normWeight(`${prefix}.${part}_norm`, headSize));
  const packed = graph.apply("Concat", [queries, keysAndValues], { axis: -1 });
  const attended = attend(layers, { layer: attentionLayers.indexOf(layer), packed, norms: [query, key] }, model);
  const gated = graph.apply("Mul", [attended, graph.apply("Sigmoid", [gate])]);
  return layers.linear(gated, width, [[`${prefix}.o_proj`, hiddenSize]], bias.attentionOutput);
}

/** Scales each head to length 1. That is an RMS norm, but for a factor. */
function unitHeads({ graph }: Layers, input: string, heads: number, size: number): string {
  const weight = graph.apply("Expand", [graph.float(size ** -0.5), graph.integers(size)]);
  const normed = graph.apply("SimplifiedLayerNormalization", [graph.reshape(input, 0, 0, heads, size), weight], {
    axis: -1,
    epsilon: { float: UNIT_LENGTH_EPSILON / size },
  });
  return graph.reshape(normed, 0, 0, heads * size);
}

/** Gated DeltaNet. A head's state is a matrix from keys to values, which each token fades and then corrects. */
function deltaNet(layers: Layers, { hiddenSize, delta, convolution }: Qwen3_5, input: string, layer: number): string {
  const { graph } = layers;
  const { keyHeads, keySize, valueHeads, valueSize } = delta;
  const [keyWidth, valueWidth] = [keyHeads * keySize, valueHeads * valueSize];
  const prefix = `model.layers.${layer}.linear_attn`;
  const project = (name: string, rows: number, dtype = layers.dtype): string =>
    layers.linear(input, hiddenSize, [[`${prefix}.in_proj_${name}`, rows]], false, dtype);
  const [recent, memory] = ["conv", "recurrent"].map((name) => new CarriedState(layers, `${name}.${layer}`));

  const mixed = causalConvolution(
    layers,
    recent,
    project("qkv", convolution.channels),
    `${prefix}.conv1d`,
    convolution,
  );
  const [query, key, value] = graph.split(silu(graph, mixed), -1, keyWidth, keyWidth, valueWidth);

  const [fading, writing] = ["a", "b"].map((name) =>
    memory.bySequence(project(name, valueHeads, layers.finerDtype), valueHeads),
  );
  const [offset, logRate] = ["dt_bias", "A_log"].map((name) => wideWeight(layers, `${prefix}.${name}`, valueHeads));
  const rate = graph.apply("Neg", [graph.apply("Exp", [logRate])]);
  const gates = [graph.name("decay"), graph.name("beta")];
  graph.node("com.microsoft.LinearAttentionGate", [fading, offset, rate, writing], gates);

  const recalled = memory.advance(
    "com.microsoft.LinearAttention",
    [...[query, key].map((part) => unitHeads(layers, part, keyHeads, keySize)), value, ...gates],
    { q_num_heads: keyHeads, kv_num_heads: valueHeads, scale: { float: keySize ** -0.5 } },
  );
  // Unlike the model's other norms, this one's weight is stored as it is used.
  const weight = wideWeight(layers, `${prefix}.norm.weight`, valueSize);
  const normed = asActivations(layers, rmsNorm(layers, graph.reshape(recalled, -1, valueSize), weight), valueWidth);
  const gated = graph.apply("Mul", [normed, silu(graph, project("z", valueWidth))]);
  return layers.linear(gated, valueWidth, [[`${prefix}.out_proj`, hiddenSize]]);
}

export function qwen3_5Mixer(layers: Layers, model: Qwen3_5): Blocks["mixer"] {
  return (input, layer) =>
    (model.attentionLayers.includes(layer) ? gatedAttention : deltaNet)(layers, model, input, layer);
}

/** Three layers in four have linear attention. */
export const qwen3_5_text: Family<Qwen3_5> = {
  defaults: {
    vocab_size: 248320,
    hidden_size: 4096,
    intermediate_size: 12288,
    num_hidden_layers: 32,
    num_attention_heads: 16,
    num_key_value_heads: 4,
    head_dim: 256,
    max_position_embeddings: 32768,
    partial_rotary_factor: 0.25,
    full_attention_interval: 4,
    linear_conv_kernel_dim: 4,
    linear_key_head_dim: 128,
    linear_value_head_dim: 128,
    linear_num_key_heads: 16,
    linear_num_value_heads: 32,
  },
  textModelOf: ["qwen3_5"],

  read(config) {
    for (const key of ["hidden_act", "output_gate_type"]) requireSilu(config, key);
    if (config.get("attn_output_gate") === false) throw config.unsupported("attn_output_gate", "true");
    const sizes = readSizes(config);
    const delta = readDeltaHeads(config);
    const { keyHeads, keySize, valueHeads, valueSize } = delta;
    const channels = 2 * keyHeads * keySize + valueHeads * valueSize;
    const convolution = { channels, kernelSize: config.count("linear_conv_kernel_dim") };
    const states = { conv: convolutionState(convolution), recurrent: [valueHeads, keySize, valueSize] };
    return {
      ...sizes,
      ...readHybridLayers(config, readTypes(config), states),
      normOffset: 1,
      rope: readRope(config, sizes.headSize, { mayBePartial: true }),
      bias: readAttentionBias(config),
      delta,
      convolution,
    };
  },

  readImageUse: (config, { rope }) => ({ pairAxes: readPairAxes(config, rope, [11, 11, 10]) }),

  build: (layers, model) => decoder(layers, { ...llamaBlocks(layers, model), mixer: qwen3_5Mixer(layers, model) }),
};
