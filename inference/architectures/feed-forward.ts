import type { Graph } from "../onnx/graph.ts";
import type { Dtype } from "../options/dtype.ts";
import type { Layers } from "./layers.ts";

export type Activation = (graph: Graph, input: string) => string;

/** QuickGelu is x * sigmoid(alpha * x), which at 1 is SiLU. */
export const silu: Activation = (graph, input) =>
  graph.apply("com.microsoft.QuickGelu", [input], { alpha: { float: 1 } });

/** The share of the layers, counted from the end, whose feed-forward errors cost the most for their size. */
const FINER_SHARE = 1 / 8;

/** The precision of a feed-forward matrix. Its name holds its layer's number. */
function dtypeOf({ model, dtype, finerDtype }: Layers, name: string): Dtype {
  const layer = Number(/\.layers\.(\d+)\./.exec(name)?.[1]);
  return model.layerCount - layer <= Math.round(model.layerCount * FINER_SHARE) ? finerDtype : dtype;
}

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
  const dtype = dtypeOf(layers, down);
  const widen = (name: string): string => layers.linear(input, model.hiddenSize, [[name, width]], biased, dtype);
  const gated = graph.apply("Mul", [activation(graph, widen(gate)), widen(up)]);
  return layers.linear(gated, width, [[down, model.hiddenSize]], biased, dtype);
}

/** The same with SiLU, where one matrix holds the gate's rows and then the others. */
export function fusedFeedForward(layers: Layers, input: string, gateAndUp: string, down: string): string {
  const { graph } = layers;
  const { hiddenSize, intermediateSize: width } = layers.model;
  const dtype = dtypeOf(layers, down);
  const [gate, up] = graph.split(
    layers.linear(input, hiddenSize, [[gateAndUp, 2 * width]], false, dtype),
    -1,
    width,
    width,
  );
  return layers.linear(graph.apply("Mul", [silu(graph, gate), up]), width, [[down, hiddenSize]], false, dtype);
}
