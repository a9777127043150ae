// For values that may pass 65,504, the largest 16-bit float. They are "wide": float32, whatever the graph's activations are.
import type { Activation } from "./feed-forward.ts";
import type { Layers } from "./layers.ts";

/** The length that a row is scaled to for a 16-bit product: far from both ends of that type's range. */
const SAFE_LENGTH = 256;
const LEAST_LENGTH = 1e-20;

const isNarrow = ({ design }: Layers): boolean => design.activation !== "float32";

export const widen = (layers: Layers, value: string): string =>
  isNarrow(layers) ? layers.graph.cast(value, "float32") : value;

export const narrow = (layers: Layers, value: string): string =>
  isNarrow(layers) ? layers.graph.cast(value, layers.design.activation) : value;

export const wideScaled = ({ graph }: Layers, value: string, factor: number): string =>
  graph.apply("Mul", [value, graph.float(factor)]);

/** A linear `project`, which works on the graph's activations, from a wide value to a wide value. */
export function wideProduct(layers: Layers, input: string, project: (input: string) => string): string {
  if (!isNarrow(layers)) return project(input);
  const { graph } = layers;
  // On CUDA, ReduceL2 needs cuDNN, and a sum along the last axis doesn't.
  const squares = graph.apply("ReduceSum", [graph.apply("Mul", [input, input]), graph.integers(-1)]);
  const length = graph.apply("Add", [graph.apply("Sqrt", [squares]), graph.float(LEAST_LENGTH)]);
  const scale = wideScaled(layers, length, 1 / SAFE_LENGTH);
  const product = project(narrow(layers, graph.apply("Div", [input, scale])));
  return graph.apply("Mul", [widen(layers, product), scale]);
}

/** The wide value of `project(activation(gate) × up)`. */
export function wideGated(
  layers: Layers,
  activation: Activation,
  [gate, up]: string[],
  project: (input: string) => string,
): string {
  const { graph } = layers;
  return wideProduct(layers, graph.apply("Mul", [activation(graph, widen(layers, gate)), widen(layers, up)]), project);
}
