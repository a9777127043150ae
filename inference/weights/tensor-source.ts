/** A model's weights under transformers' names, whatever file they come from. */
export interface TensorSource {
  /** A tensor as float32, a few whole rows at a time. Nothing is read until the first piece is asked for. */
  read(name: string, shape: readonly number[]): Iterable<Float32Array>;
}
