import type { Attributes, Graph } from "../../onnx/graph.ts";
import type { Activations } from "../../weights/weight-store.ts";
import { type Architecture, headShapeOf } from "../architecture.ts";

/** What a cache design is given to build on. */
export interface Site {
  graph: Graph;
  model: Architecture;
}

/** One layer's projections for the new tokens, before rotation. */
export interface Projections {
  /**
   * Its place among the layers that keep keys and values. A layer that shares an earlier one's gives that one's place,
   * and repeats its keys and values for the new tokens.
   */
  layer: number;
  /** [tokens, the queries' features, then the keys', then the values'] */
  packed: string;
  /** The weights of the norm of each query head and of each key head, in a model that has them. */
  norms?: [query: string, key: string];
  /** The cosines, then the sines, in a layer that rotates. */
  rotary: string[] | undefined;
  /** What the scores are multiplied by. */
  scale: number;
}

/** The part of a graph that depends on where keys and values are kept: its inputs, attention and its outputs. */
export interface CacheWiring {
  /** [tokens] */
  ids: string;
  /** The places among the tokens whose logits are wanted. */
  wanted: string;
  /** Gives [tokens, the heads' features]. */
  attend(projections: Projections): string;
  /** `logits` is float32, [wanted, vocabulary]. */
  finish(logits: string): void;
}

export interface CacheDesign extends Activations {
  wire(site: Site): CacheWiring;
}

/** An input with a number for each new token: its position, or whether its sequence is past a rope's short length. */
export function perToken(graph: Graph, name: "position_ids" | "is_long"): string {
  return graph.input(name, "int64", [1, "tokens"]);
}

export function rmsNorm({ graph, model }: Site, input: string, weight: string): string {
  return graph.apply("SimplifiedLayerNormalization", [input, weight], {
    axis: -1,
    epsilon: { float: model.normEpsilon },
  });
}

/** Parts [1, tokens, features] into queries, keys and values, for operators that don't norm the heads themselves. */
export function unpack(site: Site, { layer, packed, norms }: Projections): string[] {
  const { graph, model } = site;
  const { keyValueHeads, headSize } = headShapeOf(model, layer);
  const widths = [model.heads, keyValueHeads, keyValueHeads].map((count) => count * headSize);
  return graph.split(packed, -1, ...widths).map((part, index) => {
    const weight = norms?.[index];
    if (!weight) return part;
    return graph.reshape(rmsNorm(site, graph.reshape(part, -1, headSize), weight), 1, -1, widths[index]);
  });
}

/** The attributes that ONNX Runtime's fused attention operators share. */
export function headAttributes(model: Architecture, { layer, rotary, scale }: Projections): Attributes {
  return {
    num_heads: model.heads,
    kv_num_heads: headShapeOf(model, layer).keyValueHeads,
    local_window_size: model.windows[layer] ?? -1,
    do_rotary: rotary ? 1 : 0,
    scale: { float: scale },
  };
}
