import type { TowerLayers } from "./layers.ts";

/** The sizes of a transformer over an image's patches. */
export interface Tower {
  hiddenSize: number;
  intermediateSize: number;
  layerCount: number;
  heads: number;
  /** A patch's side, in pixels. */
  patchSize: number;
  /** The side of the square table of position embeddings, in patches. */
  side: number;
  normEpsilon: number;
  /** Whether GELU is approximated with tanh. */
  tanhGelu: boolean;
}

/** The vision half of a model. Like `Architecture`, it is plain data and a part of the graph cache's key. */
export interface Vision extends Tower {
  family: "idefics3" | "gemma3" | "qwen3_vl";
  /** The id of the token whose embedding an image's features replace. */
  imageTokenId: number;
  /** The side of the square of patches that becomes one token. */
  mergeSize: number;
  /** The tower's layers whose outputs are added to the image's tokens after the text model's first layers, in order. */
  deepstackLayers: number[];
  /** How many frames a patch spans. A still image is repeated to fill them. */
  frames: number;
  /** In a tower that rotates queries and keys by a patch's row and column. */
  ropeTheta?: number;
}

/** What a tower runs on at once: a tile, or a whole image. */
export interface Patches {
  /** A row for each patch, in the order of `patchPlaces`. */
  values: Float32Array;
  rows: number;
  columns: number;
}

/** An input of the graph, with a row for each patch. */
export type PatchInput = Float32Array | Int32Array;

export interface VisionFamily {
  /** Gives the embeddings, and then the deepstack features. */
  build(layers: TowerLayers, vision: Vision): string[];
  /** The graph's inputs, besides the patches, for a grid of this size. */
  inputs(vision: Vision, rows: number, columns: number): Record<string, PatchInput>;
}

/**
 * Each patch's row and column, with the patches of one token together. Attention is indifferent to their order, and
 * in this one they are merged by a reshape.
 */
export function patchPlaces(rows: number, columns: number, mergeSize: number): [row: number, column: number][] {
  const [perToken, tokensAcross] = [mergeSize ** 2, columns / mergeSize];
  return Array.from({ length: rows * columns }, (_, patch) => {
    const [token, within] = [Math.floor(patch / perToken), patch % perToken];
    return [
      Math.floor(token / tokensAcross) * mergeSize + Math.floor(within / mergeSize),
      (token % tokensAcross) * mergeSize + (within % mergeSize),
    ];
  });
}
