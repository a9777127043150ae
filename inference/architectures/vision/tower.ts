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
