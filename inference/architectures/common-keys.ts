// The keys of config.json that mean the same in several families.
import type { Config } from "../weights/config.ts";
import type { Architecture, Biases } from "./architecture.ts";

/** The sizes of a model in which every layer attends to all positions. */
export function readSizes(config: Config): Architecture {
  const hiddenSize = config.count("hidden_size");
  const layerCount = config.count("num_hidden_layers");
  const heads = config.count("num_attention_heads");
  const keyValueHeads = config.count("num_key_value_heads", heads);
  if (heads % keyValueHeads) throw config.invalid("num_key_value_heads", "a divisor of num_attention_heads");
  const headSize = config.count("head_dim", Math.floor(hiddenSize / heads));
  // ONNX Runtime's fused attention rotates heads of no other size.
  if (headSize % 16) throw config.with({ head_dim: headSize }).unsupported("head_dim", "multiples of 16");

  return {
    family: String(config.get("model_type")),
    vocabularySize: config.count("vocab_size"),
    hiddenSize,
    intermediateSize: config.count("intermediate_size"),
    layerCount,
    heads,
    keyValueHeads,
    headSize,
    contextLength: config.count("max_position_embeddings"),
    normEpsilon: config.positive("rms_norm_eps", 1e-6),
    tiedEmbeddings: Boolean(config.get("tie_word_embeddings")),
    windows: Array(layerCount).fill(null),
  };
}

export function requireSilu(config: Config, key = "hidden_act"): void {
  if (!["silu", "swish"].includes(String(config.get(key) ?? "silu"))) throw config.unsupported(key, "silu");
}

export function readAttentionBias(config: Config): Biases {
  const biased = Boolean(config.get("attention_bias"));
  return { queryKeyValue: biased, attentionOutput: biased };
}

/** Each layer's entry in `layer_types`, or else what `otherwise` gives for it. */
export function readLayerTypes<Type extends string>(
  config: Config,
  implemented: readonly Type[],
  otherwise: (layer: number) => Type,
): Type[] {
  const length = config.count("num_hidden_layers");
  const types = config.get("layer_types") ?? Array.from({ length }, (_, layer) => otherwise(layer));
  if (!Array.isArray(types) || types.length !== length) throw config.invalid("layer_types", `a list of ${length}`);
  if (!types.every((type) => implemented.includes(type))) {
    throw config.unsupported("layer_types", `${implemented.join(" and ")} with this config`);
  }
  return types;
}

/** `window` for the layers that `layer_types` calls sliding. Without that key, `slides` says which they are. */
export function readWindows(
  config: Config,
  window: number | undefined,
  slides: (layer: number) => boolean,
): Architecture["windows"] {
  const types = readLayerTypes(
    config,
    window ? ["full_attention", "sliding_attention"] : ["full_attention"],
    (layer) => (window && slides(layer) ? "sliding_attention" : "full_attention"),
  );
  return types.map((type) => (window && type === "sliding_attention" ? window : null));
}

/** `sliding_window` for every layer. */
export function readUniformWindows(config: Config): Architecture["windows"] {
  if (config.has("layer_types")) throw config.unsupported("layer_types", "one sliding_window for all layers");
  return Array(config.count("num_hidden_layers")).fill(config.optionalCount("sliding_window") ?? null);
}

/** For a model whose layers of any type but `full_attention` are recurrent, each with states of these shapes. */
export function readHybridLayers(
  config: Config,
  types: readonly string[],
  shapes: Record<string, number[]>,
): Pick<Architecture, "windows" | "states"> & { attentionLayers: number[] } {
  const attentionLayers = [...types.keys()].filter((layer) => types[layer] === "full_attention");
  if (!attentionLayers.length) {
    throw config.with({ layer_types: types }).unsupported("layer_types", "models with some full_attention");
  }
  const states = [...types.keys()]
    .filter((layer) => !attentionLayers.includes(layer))
    .flatMap((layer) => Object.entries(shapes).map(([name, shape]) => [`${name}.${layer}`, shape]));
  return { attentionLayers, windows: attentionLayers.map(() => null), states: Object.fromEntries(states) };
}
