import type { ImageUse } from "./image-inputs.ts";
import type { Rope } from "./rope.ts";
import type { Vision } from "./vision/tower.ts";

/**
 * All that a graph depends on besides its weights and their precision. A family adds its own fields. It is plain data,
 * since it is sent to the engine's process, and is a part of the graph cache's key.
 */
export interface Architecture {
  /** The `model_type` of the text model. */
  family: string;
  vocabularySize: number;
  hiddenSize: number;
  intermediateSize: number;
  layerCount: number;
  heads: number;
  keyValueHeads: number;
  headSize: number;
  contextLength: number;
  normEpsilon: number;
  /** What is added to the weights of norms. Some families store them around zero. */
  normOffset?: number;
  tiedEmbeddings: boolean;
  /** For each layer that keeps keys and values, how many positions a token attends to, itself included; null for all. */
  windows: (number | null)[];
  /** For each of those layers, in a model where they don't all have `keyValueHeads` heads of `headSize`. */
  headShapes?: HeadShape[];
  /** Set beside `vision`. Only then does the graph have inputs for images. */
  imageUse?: ImageUse;
  /** In a model whose layers share one. The engine keeps sequences apart by its `short.length`. */
  rope?: Rope;
  /** The shape of each recurrent state that a sequence carries, by name. */
  states?: Record<string, number[]>;
  /** In a checkpoint whose vision half chatc runs. */
  vision?: Vision;
  /** Why it doesn't, where the config's family is one that takes images. */
  visionRefusal?: string;
}

export type HeadShape = Pick<Architecture, "keyValueHeads" | "headSize">;

/** `layer` is a place among the layers that keep keys and values. */
export const headShapeOf = (model: Architecture, layer: number): HeadShape => model.headShapes?.[layer] ?? model;

export const headShapesOf = (model: Architecture): HeadShape[] =>
  model.windows.map((_, layer) => headShapeOf(model, layer));

/** How many numbers a token adds to the cache. */
export const valuesPerToken = (model: Architecture): number =>
  headShapesOf(model).reduce((sum, { keyValueHeads, headSize }) => sum + 2 * keyValueHeads * headSize, 0);

/** Which projections add a bias. */
export interface Biases {
  queryKeyValue?: boolean;
  attentionOutput?: boolean;
  mlp?: boolean;
}

/** A model whose layers differ from Llama's in no more than this. */
export interface LlamaLike extends Architecture {
  rope: Rope;
  bias: Biases;
  queryKeyNorm?: boolean;
}
