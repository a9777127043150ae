import type { Graph } from "../onnx/graph.ts";
import type { Layers } from "./layers.ts";

export type Activation = (graph: Graph, input: string) => string;

/** QuickGelu is x * sigmoid(alpha * x), which at 1 is SiLU. */
export const silu: Activation = (graph, input) =>
  graph.apply("com.microsoft.QuickGelu", [input], { alpha: { float: 1 } });

interface GatedOptions {
  biased?: boolean;
  width?: number;
  activation?: Activation;
  names?: [gate: string, up: string, down: string];
}

/** down(activation(gate(x)) × up(x)) */
export function gatedFeedForward(layers: Layers, input: string, prefix: string, options: GatedOptions = {}): string {
  const { graph, model } = layers;
  const { biased, width = model.intermediateSize, activation = silu } = options;
  const [gate, up, down] = (options.names ?? ["gate_proj", "up_proj", "down_proj"]).map((name) => `${prefix}.${name}`);
  const widen = (name: string): string => layers.linear(input, model.hiddenSize, [[name, width]], biased);
  const gated = graph.apply("Mul", [activation(graph, widen(gate)), widen(up)]);
  return layers.linear(gated, width, [[down, model.hiddenSize]], biased);
}

/** The same with SiLU, where one matrix holds the gate's rows and then the others. */
export function fusedFeedForward(layers: Layers, input: string, gateAndUp: string, down: string): string {
  const { graph } = layers;
  const { hiddenSize, intermediateSize: width } = layers.model;
  const [gate, up] = graph.split(layers.linear(input, hiddenSize, [[gateAndUp, 2 * width]]), -1, width, width);
  return layers.linear(graph.apply("Mul", [silu(graph, gate), up]), width, [[down, hiddenSize]]);
}
