import type { Config } from "../config.ts";
import { readRopeFrequencies } from "./rope.ts";

/** All that a graph depends on besides its weights and their precision. */
export interface Architecture {
  vocabularySize: number;
  hiddenSize: number;
  intermediateSize: number;
  heads: number;
  keyValueHeads: number;
  headSize: number;
  contextLength: number;
  normEpsilon: number;
  tiedEmbeddings: boolean;
  ropeFrequencies: number[];
  /** For each layer, how many positions a token attends to, itself included; null for all. */
  windows: (number | null)[];
  queryKeyNorm: boolean;
  bias: { queryKeyValue: boolean; attentionOutput: boolean; mlp: boolean };
}

interface Family {
  /** What transformers assumes when config.json leaves a key out. */
  defaults: object;
  traits(config: Config, layers: number): Pick<Architecture, "windows" | "queryKeyNorm" | "bias">;
}

function qwenWindows(config: Config, layers: number): (number | null)[] {
  const window = config.get("use_sliding_window") ? (config.optionalCount("sliding_window") ?? null) : null;
  const types = config.get("layer_types");
  if (types === undefined) {
    const fullLayers = config.get("max_window_layers");
    if (typeof fullLayers !== "number") throw config.invalid("max_window_layers", "a number");
    return Array.from({ length: layers }, (_, layer) => (layer < fullLayers ? null : window));
  }
  if (!Array.isArray(types) || types.length !== layers) throw config.invalid("layer_types", `a list of ${layers}`);
  return types.map((type) => {
    if (type === "full_attention") return null;
    if (type === "sliding_attention" && window !== null) return window;
    throw config.unsupported("layer_types", "full_attention, and sliding_attention with use_sliding_window");
  });
}

function attentionBias(config: Config): Architecture["bias"] {
  const biased = Boolean(config.get("attention_bias"));
  return { queryKeyValue: biased, attentionOutput: biased, mlp: false };
}

const QWEN = { max_position_embeddings: 32768, num_key_value_heads: 32, sliding_window: 4096, max_window_layers: 28 };

const FAMILIES: Record<string, Family> = {
  llama: {
    defaults: { max_position_embeddings: 2048 },
    traits: (config, layers) => ({
      windows: Array(layers).fill(null),
      queryKeyNorm: false,
      bias: { ...attentionBias(config), mlp: Boolean(config.get("mlp_bias")) },
    }),
  },
  mistral: {
    defaults: { max_position_embeddings: 131072, num_key_value_heads: 8, sliding_window: 4096 },
    traits: (config, layers) => {
      if (config.has("layer_types")) throw config.unsupported("layer_types", "one sliding_window for Mistral");
      return {
        windows: Array(layers).fill(config.optionalCount("sliding_window") ?? null),
        queryKeyNorm: false,
        bias: { queryKeyValue: false, attentionOutput: false, mlp: false },
      };
    },
  },
  qwen2: {
    defaults: QWEN,
    traits: (config, layers) => ({
      windows: qwenWindows(config, layers),
      queryKeyNorm: false,
      bias: { queryKeyValue: true, attentionOutput: false, mlp: false },
    }),
  },
  qwen3: {
    defaults: { ...QWEN, head_dim: 128 },
    traits: (config, layers) => ({
      windows: qwenWindows(config, layers),
      queryKeyNorm: true,
      bias: attentionBias(config),
    }),
  },
};

function refuseUnimplemented(config: Config): void {
  const classes = config.get("architectures");
  if (Array.isArray(classes) && !classes.every((name) => String(name).endsWith("ForCausalLM"))) {
    throw config.unsupported("architectures", "causal language models");
  }
  if (!["silu", "swish"].includes(String(config.get("hidden_act") ?? "silu"))) {
    throw config.unsupported("hidden_act", "silu");
  }
  for (const key of ["quantization_config", "quantization"]) {
    if (config.has(key)) throw config.unsupported(key, "unquantized weights, and quantizes them by `dtype`");
  }
  if (config.get("rope_interleaved")) throw config.unsupported("rope_interleaved", "false");
  if (config.has("dual_chunk_attention_config")) {
    throw config.unsupported("dual_chunk_attention_config", "full and sliding attention");
  }
}

export function readArchitecture(stated: Config): Architecture {
  const type = String(stated.get("model_type"));
  if (!Object.hasOwn(FAMILIES, type)) throw stated.unsupported("model_type", Object.keys(FAMILIES).join(", "));
  const config = stated.withDefaults(FAMILIES[type].defaults);
  refuseUnimplemented(config);

  const hiddenSize = config.count("hidden_size");
  const heads = config.count("num_attention_heads");
  const keyValueHeads = config.count("num_key_value_heads", heads);
  if (heads % keyValueHeads) throw config.invalid("num_key_value_heads", "a divisor of num_attention_heads");
  const headSize = config.count("head_dim", Math.floor(hiddenSize / heads));
  // ONNX Runtime's fused attention rotates heads of no other size.
  if (headSize % 16) throw config.withDefaults({ head_dim: headSize }).unsupported("head_dim", "multiples of 16");

  return {
    vocabularySize: config.count("vocab_size"),
    hiddenSize,
    intermediateSize: config.count("intermediate_size"),
    heads,
    keyValueHeads,
    headSize,
    contextLength: config.count("max_position_embeddings"),
    normEpsilon: config.positive("rms_norm_eps", 1e-6),
    tiedEmbeddings: Boolean(config.get("tie_word_embeddings")),
    ropeFrequencies: readRopeFrequencies(config, headSize),
    ...FAMILIES[type].traits(config, config.count("num_hidden_layers")),
  };
}
