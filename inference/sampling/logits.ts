export interface Logits {
  values: Float32Array;
  /** The token of each value, rising, where only the highest were fetched. Otherwise a value's index is its token. */
  tokens?: number[];
}
