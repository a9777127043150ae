// What the Gemma families share. Their norms have weights in the hundreds, so the stream is wide, and so is every norm.
import type { Config } from "../weights/config.ts";
import type { Architecture } from "./architecture.ts";
import { rmsNorm } from "./attention/cache-design.ts";
import { readLayerTypes, readSizes } from "./common-keys.ts";
import { type Activation, silu } from "./feed-forward.ts";
import type { Layers } from "./layers.ts";
import { type Rope, readRope } from "./rope.ts";
import { narrow, wideGated, widen, wideScaled } from "./wide.ts";

const LAYER_TYPES = ["full_attention", "sliding_attention"] as const;
export type LayerType = (typeof LAYER_TYPES)[number];

const tanhGelu: Activation = (graph, input) => graph.apply("com.microsoft.FastGelu", [input]);
export const ACTIVATIONS: Record<string, Activation> = {
  gelu_pytorch_tanh: tanhGelu,
  gelu_new: tanhGelu,
  gelu: (graph, input) => graph.apply("com.microsoft.Gelu", [input]),
  silu,
};

export interface Gemma extends Architecture {
  layerTypes: LayerType[];
  ropes: Partial<Record<LayerType, Rope>>;
  /** A key of ACTIVATIONS. */
  activation: string;
  hasAttentionBias: boolean;
  /** What the logits approach but never pass. */
  logitCap?: number;
  /** What is added to a norm's stored weights. */
  normOffset: number;
}

export const GEMMA_DEFAULTS = {
  hidden_size: 2304,
  intermediate_size: 9216,
  num_attention_heads: 8,
  num_key_value_heads: 4,
  head_dim: 256,
  hidden_activation: "gelu_pytorch_tanh",
  max_position_embeddings: 131072,
  tie_word_embeddings: true,
};

/** Without `layer_types`, the last of every `period` layers attends to all positions. */
export const readGemmaLayerTypes = (config: Config, period: number): LayerType[] =>
  readLayerTypes(config, LAYER_TYPES, (layer) => ((layer + 1) % period ? "sliding_attention" : "full_attention"));

/** The rope that one layer type's `parameters` describe. The config's own keys for rope don't count here. */
export function readLayerRope(config: Config, parameters: Config, headSize: number): Rope {
  const others = { rope_scaling: null, original_max_position_embeddings: null };
  const rope = readRope(config.with({ ...others, rope_parameters: parameters.values }), headSize);
  if (rope.short) throw parameters.unsupported("rope_type", "no rope that changes with the length, for Gemma");
  return rope;
}

export function readGemma(
  config: Config,
  layerTypes: LayerType[],
  ropeOf: (type: LayerType) => Rope,
): Omit<Gemma, "normOffset"> {
  const activation = String(config.get("hidden_activation"));
  if (!Object.hasOwn(ACTIVATIONS, activation)) {
    throw config.unsupported("hidden_activation", Object.keys(ACTIVATIONS).join(", "));
  }
  if (!Object.keys(config.section("rope_parameters").values).every((key) => key.endsWith("_attention"))) {
    throw config.unsupported("rope_parameters", "a set of parameters for each layer type");
  }
  return {
    ...readSizes(config),
    windows: layerTypes.map((type) => (type === "sliding_attention" ? config.count("sliding_window") : null)),
    layerTypes,
    ropes: Object.fromEntries([...new Set(layerTypes)].map((type) => [type, ropeOf(type)])),
    activation,
    hasAttentionBias: Boolean(config.get("attention_bias")),
    logitCap: config.has("final_logit_softcapping") ? config.positive("final_logit_softcapping") : undefined,
  };
}

/** A layer's parts. They read wide values, and give wide values. */
export interface GemmaBlocks {
  attention(input: string, layer: number): string;
  /** `stream` is what `input` is the norm of. */
  feedForward(input: string, layer: number, stream: string): string;
  /** Changes the stream at a layer's end. `needed` drops the rows that the stream has dropped. */
  afterLayer?(stream: string, layer: number, needed: (value: string) => string): string;
}

export class GemmaLayers {
  readonly #layers: Layers;
  readonly #model: Gemma;

  constructor(layers: Layers, model: Gemma) {
    this.#layers = layers;
    this.#model = model;
  }

  embed(): string {
    return wideScaled(this.#layers, widen(this.#layers, this.#layers.embed()), Math.sqrt(this.#model.hiddenSize));
  }

  /** A checkpoint's list of numbers, wide. */
  vector(name: string, size: number): string {
    return this.#layers.store.wideFloats(name, this.#layers.tensors.read(name, [size]), [size]);
  }

  normWeight(name: string, size = this.#model.hiddenSize): string {
    return this.#layers.store.wideFloats(name, this.#offset(name, size), [size]);
  }

  norm(input: string, name: string, size?: number): string {
    return rmsNorm(this.#layers, input, this.normWeight(name, size));
  }

  /** The weights of the norms of a layer's query heads and key heads, which attention applies. */
  headNorm(name: string, size: number): string {
    return this.#layers.store.floats(name, this.#offset(name, size), [size]);
  }

  attentionOutput(attended: string, layer: number, headSize: number): string {
    const { heads, hiddenSize, hasAttentionBias } = this.#model;
    const name = `model.layers.${layer}.self_attn.o_proj`;
    return widen(this.#layers, this.#layers.linear(attended, heads * headSize, [[name, hiddenSize]], hasAttentionBias));
  }

  feedForward(input: string, layer: number, width = this.#model.intermediateSize): string {
    const layers = this.#layers;
    const { hiddenSize, activation } = this.#model;
    const prefix = `model.layers.${layer}.mlp`;
    const narrowed = narrow(layers, input);
    const gateAndUp = ["gate_proj", "up_proj"].map((name) =>
      layers.linear(narrowed, hiddenSize, [[`${prefix}.${name}`, width]]),
    );
    return wideGated(layers, ACTIVATIONS[activation], gateAndUp, (gated) =>
      layers.linear(gated, width, [[`${prefix}.down_proj`, hiddenSize]]),
    );
  }

  /** A stack of layers that norm both before and after each half, up to the logits of the wanted tokens. */
  decoder(embedded: string, { attention, feedForward, afterLayer }: GemmaBlocks): string {
    const layers = this.#layers;
    const { graph } = layers;
    const { layerCount, logitCap } = this.#model;
    let stream = embedded;
    for (let layer = 0; layer < layerCount; layer++) {
      const norm = (input: string, name: string): string => this.norm(input, `model.layers.${layer}.${name}_layernorm`);
      const needed = (value: string): string => (layer + 1 === layerCount ? layers.wantedRows(value) : value);
      const attended = needed(attention(norm(stream, "input"), layer));
      stream = graph.apply("Add", [needed(stream), norm(attended, "post_attention")]);
      const update = feedForward(norm(stream, "pre_feedforward"), layer, stream);
      stream = graph.apply("Add", [stream, norm(update, "post_feedforward")]);
      stream = afterLayer?.(stream, layer, needed) ?? stream;
    }
    const logits = layers.logits(narrow(layers, this.norm(stream, "model.norm")));
    if (!logitCap) return logits;
    return wideScaled(layers, graph.apply("Tanh", [wideScaled(layers, logits, 1 / logitCap)]), logitCap);
  }

  *#offset(name: string, size: number): Generator<Float32Array> {
    const { normOffset } = this.#model;
    for (const piece of this.#layers.tensors.read(`${name}.weight`, [size]))
      yield piece.map((each) => each + normOffset);
  }
}
