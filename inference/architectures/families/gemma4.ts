import type { Dtype } from "../../options/dtype.ts";
import type { Config } from "../../weights/config.ts";
import { cutRows } from "../../weights/cut-rows.ts";
import { type HeadShape, headShapeOf } from "../architecture.ts";
import { rmsNorm } from "../attention/cache-design.ts";
import { attend } from "../attention/self-attention.ts";
import { readSizes } from "../common-keys.ts";
import { type Experts, mixExperts, readExperts, route } from "../experts.ts";
import type { Family } from "../family.ts";
import {
  ACTIVATIONS,
  GEMMA_DEFAULTS,
  type Gemma,
  type GemmaBlocks,
  GemmaLayers,
  type LayerType,
  readGemma,
  readGemmaLayerTypes,
  readLayerRope,
} from "../gemma-layers.ts";
import type { Layers } from "../layers.ts";
import type { Rope } from "../rope.ts";
import { narrow, widen, wideProduct, wideScaled } from "../wide.ts";

interface Gemma4 extends Gemma {
  /** For each layer, the one whose keys and values it attends to: itself, or in the last layers an earlier one. */
  sources: number[];
  /** Whether a layer that sees all positions makes its values from its keys' projection. */
  keysAreValues: boolean;
  /** Of the feed-forward half of a layer that has no keys and values of its own. */
  sharingWidth: number;
  /** A second embedding, which has `size` features for each layer. */
  layerInputs?: { rows: number; size: number };
  experts?: Experts;
}

const DEFAULT_ROPES = {
  sliding_attention: { rope_type: "default", rope_theta: 1e4 },
  full_attention: { rope_type: "proportional", rope_theta: 1e6, partial_rotary_factor: 0.25 },
};
const SHAPE_KEYS = ["head_dim", "num_key_value_heads"];

/** Newer configs list what differs in each layer. Older ones have two keys for the layers that see all positions. */
function readHeadShapes(config: Config, layerTypes: LayerType[]): HeadShape[] {
  const listed = config.section("per_layer_config");
  const overrides = new Map(Object.keys(listed.values).map((key) => [Number(key), listed.section(key)]));
  for (const override of overrides.values()) {
    const other = Object.keys(override.values).find((key) => !SHAPE_KEYS.includes(key));
    if (other) throw override.unsupported(other, `only ${SHAPE_KEYS.join(" and ")} for a single layer`);
  }
  const globalHeads = config.get("attention_k_eq_v") ? config.optionalCount("num_global_key_value_heads") : undefined;
  const global =
    "per_layer_config" in config.values
      ? {}
      : {
          head_dim: config.count("global_head_dim"),
          num_key_value_heads: globalHeads ?? config.get("num_key_value_heads"),
        };
  const shapes = layerTypes.map((type, layer) => {
    const own = overrides.get(layer)?.values ?? (type === "full_attention" ? global : {});
    const { keyValueHeads, headSize } = readSizes(config.with(own));
    return { keyValueHeads, headSize };
  });
  if (
    shapes.some(
      (shape, layer) => JSON.stringify(shape) !== JSON.stringify(shapes[layerTypes.indexOf(layerTypes[layer])]),
    )
  ) {
    throw config.unsupported("per_layer_config", "one shape of heads for each layer type");
  }
  return shapes;
}

/** A proportional rope has a whole head's frequencies, and turns only by the first of them. */
function readGemma4Rope(config: Config, type: LayerType, headSize: number): Rope {
  const parameters = config.section("rope_parameters").section(type);
  if (!parameters.has("rope_theta")) throw parameters.invalid("rope_theta", "a positive number");
  if (parameters.get("rope_type") !== "proportional") return readLayerRope(config, parameters, headSize);
  const share = parameters.positive("partial_rotary_factor", 1);
  if (share > 1) throw parameters.invalid("partial_rotary_factor", "at most 1");
  const whole = parameters.withDefaults({ factor: 1 }).with({ rope_type: "linear", partial_rotary_factor: 1 });
  const turned = Math.floor((share * headSize) / 2);
  const { frequencies } = readLayerRope(config, whole, headSize);
  return { frequencies: frequencies.map((each, pair) => (pair < turned ? each : 0)) };
}

function readSources(config: Config, layerTypes: LayerType[]): number[] {
  const key = "num_kv_shared_layers";
  const owners = layerTypes.slice(0, Math.max(layerTypes.length - (config.get(key) ? config.count(key) : 0), 0));
  const sources = layerTypes.map((type, layer) => (layer < owners.length ? layer : owners.lastIndexOf(type)));
  if (sources.includes(-1)) throw config.invalid(key, "few enough to leave a layer of each type to share from");
  return sources;
}

function readLayerInputs(config: Config): Gemma4["layerInputs"] {
  if (!config.get("hidden_size_per_layer_input")) return undefined;
  const rows = config.count("vocab_size_per_layer_input");
  if (rows < config.count("vocab_size"))
    throw config.unsupported("vocab_size_per_layer_input", "a row for every token");
  return { rows, size: config.count("hidden_size_per_layer_input") };
}

function read(stated: Config): Gemma4 {
  const config = stated.with({ rope_parameters: stated.get("rope_parameters") ?? DEFAULT_ROPES });
  if (config.has("use_bidirectional_attention") && config.get("use_bidirectional_attention") !== "vision") {
    throw config.unsupported("use_bidirectional_attention", "causal attention to text");
  }
  if (config.has("rope_scaling")) throw config.unsupported("rope_scaling", "rope_parameters for Gemma 4");
  // transformers makes the last layer see all positions, whatever the config says.
  const layerTypes: LayerType[] = [...readGemmaLayerTypes(config, 6).slice(0, -1), "full_attention"];
  const shapes = readHeadShapes(config, layerTypes);
  const sources = readSources(config, layerTypes);
  const ownerCount = new Set(sources).size;
  const gemma = readGemma(config, layerTypes, (type) =>
    readGemma4Rope(config, type, shapes[layerTypes.indexOf(type)].headSize),
  );
  return {
    ...gemma,
    normOffset: 0,
    windows: gemma.windows.slice(0, ownerCount),
    headShapes: shapes.slice(0, ownerCount),
    sources,
    keysAreValues: Boolean(config.get("attention_k_eq_v")),
    sharingWidth: gemma.intermediateSize * (config.get("use_double_wide_mlp") ? 2 : 1),
    layerInputs: readLayerInputs(config),
    experts: config.get("enable_moe_block") ? readExperts(config, "num_experts", "top_k_experts", true) : undefined,
  };
}

function attention(layers: Layers, model: Gemma4, gemma: GemmaLayers): GemmaBlocks["attention"] {
  const { graph, store, finerDtype } = layers;
  const { hiddenSize, heads, hasAttentionBias, layerTypes } = model;
  const owned: { keysAndValues: string[]; keyNorm: string }[] = [];

  return (wideInput, layer) => {
    const input = narrow(layers, wideInput);
    const prefix = `model.layers.${layer}.self_attn`;
    const source = model.sources[layer];
    const { keyValueHeads, headSize } = headShapeOf(model, source);
    const project = (name: string, count: number, dtype?: Dtype): string =>
      layers.linear(input, hiddenSize, [[`${prefix}.${name}`, count * headSize]], hasAttentionBias, dtype);

    if (source === layer) {
      const keys = project("k_proj", keyValueHeads, finerDtype);
      const hasValues = !model.keysAreValues || layerTypes[layer] === "sliding_attention";
      const values = hasValues ? project("v_proj", keyValueHeads, finerDtype) : keys;
      const ones = store.floats(`${prefix}.v_norm`, [new Float32Array(headSize).fill(1)], [headSize]);
      const normed = rmsNorm(layers, graph.reshape(values, -1, headSize), ones);
      const keysAndValues = [keys, layers.byToken(normed, keyValueHeads * headSize)];
      owned[layer] = { keysAndValues, keyNorm: gemma.headNorm(`${prefix}.k_norm`, headSize) };
    }
    const { keysAndValues, keyNorm } = owned[source];
    const packed = graph.apply("Concat", [project("q_proj", heads), ...keysAndValues], { axis: -1 });
    const queryNorm = gemma.headNorm(`${prefix}.q_norm`, headSize);
    const rope = model.ropes[layerTypes[layer]] ?? null;
    const attended = attend(layers, { layer: source, packed, norms: [queryNorm, keyNorm] }, { rope, scale: 1 });
    return gemma.attentionOutput(attended, layer, headSize);
  };
}

/** The experts work beside the plain feed-forward layer, and each of the two has its own norms. */
function feedForward(layers: Layers, model: Gemma4, gemma: GemmaLayers): GemmaBlocks["feedForward"] {
  const { graph } = layers;
  const { hiddenSize, experts } = model;
  return (input, layer, stream) => {
    const plain = gemma.feedForward(input, layer, model.sources[layer] === layer ? undefined : model.sharingWidth);
    if (!experts) return plain;
    const prefix = `model.layers.${layer}`;
    const normed = rmsNorm(layers, stream, gemma.vector(`${prefix}.router.scale`, hiddenSize));
    const routerInput = narrow(layers, wideScaled(layers, normed, hiddenSize ** -0.5));
    const { chosen, shares } = route(layers, routerInput, `${prefix}.router.proj`, experts);
    const scales = graph.apply("Gather", [gemma.vector(`${prefix}.router.per_expert_scale`, experts.count), chosen]);
    const routing = { chosen, shares: graph.apply("Mul", [shares, scales]) };
    const expertInput = narrow(layers, gemma.norm(stream, `${prefix}.pre_feedforward_layernorm_2`));
    const mixed = mixExperts(layers, expertInput, `${prefix}.experts`, experts, routing, ACTIVATIONS[model.activation]);
    return graph.apply("Add", [
      gemma.norm(plain, `${prefix}.post_feedforward_layernorm_1`),
      gemma.norm(mixed, `${prefix}.post_feedforward_layernorm_2`),
    ]);
  };
}

/** The new tokens' rows of a table too large for one of a GPU's buffers. It is kept in parts of the embedding's size. */
function pickFromParts(layers: Layers, name: string, rows: number, columns: number): string {
  const { graph, store, tensors, finerDtype } = layers;
  const step = Math.ceil(rows / Math.ceil(columns / layers.model.hiddenSize));
  const counts = Array.from({ length: Math.ceil(rows / step) }, (_, part) => Math.min(step, rows - part * step));
  const ids = graph.cast(layers.cache.ids, "int64");
  const picks = cutRows(tensors.read(`${name}.weight`, [rows, columns]), columns, counts).map((pieces, part) => {
    const places = graph.apply("Sub", [ids, graph.integers(part * step)]);
    const nearest = graph.apply("Min", [
      graph.apply("Max", [places, graph.integers(0)]),
      graph.integers(counts[part] - 1),
    ]);
    const isHere = graph.reshape(graph.cast(graph.apply("Equal", [places, nearest]), "float32"), -1, 1);
    const picked = store.matrix(`${name}.${part}`, pieces, counts[part], columns, finerDtype).pickRows(nearest);
    return graph.apply("Mul", [widen(layers, picked), isHere]);
  });
  return picks.reduce((sum, pick) => graph.apply("Add", [sum, pick]));
}

/** Gives what a layer adds to the stream from its own part of the second embedding. */
function layerInputUpdate(
  layers: Layers,
  model: Gemma4,
  gemma: GemmaLayers,
  embedded: string,
): GemmaBlocks["afterLayer"] {
  if (!model.layerInputs) return undefined;
  const { graph } = layers;
  const { hiddenSize, layerCount } = model;
  const { rows, size } = model.layerInputs;
  const columns = layerCount * size;
  const picked = wideScaled(layers, pickFromParts(layers, "model.embed_tokens_per_layer", rows, columns), size ** 0.5);
  const unscaled = narrow(layers, wideScaled(layers, embedded, hiddenSize ** -0.5));
  const projected = widen(layers, layers.linear(unscaled, hiddenSize, [["model.per_layer_model_projection", columns]]));
  const normed = gemma.norm(graph.reshape(projected, -1, size), "model.per_layer_projection_norm", size);
  const inputs = wideScaled(layers, graph.apply("Add", [layers.byToken(normed, columns), picked]), Math.SQRT1_2);

  return (stream, layer, needed) => {
    const prefix = `model.layers.${layer}`;
    const bounds = [layer * size, (layer + 1) * size, -1].map((each) => graph.integers(each));
    const own = needed(graph.apply("Slice", [inputs, ...bounds]));
    const gate = wideProduct(layers, stream, (input) =>
      layers.linear(input, hiddenSize, [[`${prefix}.per_layer_input_gate`, size]]),
    );
    const gated = graph.apply("Mul", [ACTIVATIONS[model.activation](graph, gate), own]);
    const update = wideProduct(layers, gated, (input) =>
      layers.linear(input, size, [[`${prefix}.per_layer_projection`, hiddenSize]]),
    );
    return gemma.norm(update, `${prefix}.post_per_layer_input_norm`);
  };
}

export const gemma4: Family<Gemma4> = {
  defaults: {
    ...GEMMA_DEFAULTS,
    vocab_size: 262144,
    num_hidden_layers: 30,
    sliding_window: 512,
    global_head_dim: 512,
    vocab_size_per_layer_input: 262144,
    hidden_size_per_layer_input: 256,
  },
  textModelOf: ["gemma4"],
  read,
  build(layers, model) {
    const { graph } = layers;
    const gemma = new GemmaLayers(layers, model);
    const embedded = gemma.embed();
    const update = layerInputUpdate(layers, model, gemma, embedded);
    return gemma.decoder(embedded, {
      attention: attention(layers, model, gemma),
      feedForward: feedForward(layers, model, gemma),
      afterLayer(stream, layer, needed) {
        const sum = update ? graph.apply("Add", [stream, update(stream, layer, needed)]) : stream;
        return graph.apply("Mul", [sum, gemma.vector(`model.layers.${layer}.layer_scalar`, 1)]);
      },
    });
  },
};

/** Gemma 4 without layer inputs or experts. */
export const gemma4Unified: Family<Gemma4> = {
  defaults: { ...gemma4.defaults, max_position_embeddings: 262144, sliding_window: 1024 },
  textModelOf: ["gemma4_unified"],
  read: (config) => read(config.with({ hidden_size_per_layer_input: 0, enable_moe_block: false })),
  build: gemma4.build,
};
