import type { Rope } from "./rope.ts";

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
  tiedEmbeddings: boolean;
  /** For each layer that keeps keys and values, how many positions a token attends to, itself included; null for all. */
  windows: (number | null)[];
}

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
