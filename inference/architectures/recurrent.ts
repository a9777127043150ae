// Layers that carry a state of a fixed size from token to token. They work in 32 bits whatever the activations are,
// since rounding would build up in the state, and on [sequences, tokens, features]: a run's sequences are equally long.
import type { Attributes } from "../onnx/graph.ts";
import type { Layers } from "./layers.ts";

export const pastInput = (state: string): string => `past_${state}`;
export const presentOutput = (state: string): string => `present_${state}`;

/** A state that the architecture declares, with a row for each sequence of a run. */
export class CarriedState {
  readonly #layers: Layers;
  readonly #past: string;
  readonly #present: string;

  constructor(layers: Layers, name: string) {
    const shape = ["batch", ...(layers.model.states?.[name] ?? [])];
    this.#layers = layers;
    this.#past = layers.graph.input(pastInput(name), "float32", shape);
    this.#present = layers.graph.output(presentOutput(name), "float32", shape);
  }

  /** Parts the run's tokens by sequence. */
  bySequence(activations: string, width: number): string {
    const { graph } = this.#layers;
    const sequences = graph.apply("Shape", [this.#past], { end: 1 });
    const shape = graph.apply("Concat", [sequences, graph.integers(-1, width)], { axis: 0 });
    return graph.apply("Reshape", [widened(this.#layers, activations), shape]);
  }

  /** Applies an operator whose fourth input is the state, and whose second output is the next. */
  advance(operator: string, inputs: string[], attributes: Attributes): string {
    const { graph } = this.#layers;
    const output = graph.name("mixed");
    graph.node(operator, inputs.toSpliced(3, 0, this.#past), [output, this.#present], attributes);
    return output;
  }
}

function widened({ graph, design }: Layers, value: string): string {
  return design.activation === "float32" ? value : graph.cast(value, "float32");
}

/** A tensor of the checkpoint, in 32 bits. */
export function wideWeight(layers: Layers, name: string, ...shape: number[]): string {
  return widened(layers, layers.store.floats(name, layers.tensors.read(name, shape), shape));
}

/** Lays the tokens in one row again, in the shape that the other layers take. */
export function inOneRow({ graph, design }: Layers, value: string, width: number): string {
  return graph.reshape(value, ...(design.hasBatchAxis ? [1] : []), -1, width);
}

/** From the recurrent layers' shape and type back to the others'. */
export function asActivations(layers: Layers, value: string, width: number): string {
  const { activation } = layers.design;
  return inOneRow(layers, activation === "float32" ? value : layers.graph.cast(value, activation), width);
}

export interface Convolution {
  channels: number;
  kernelSize: number;
  biased?: boolean;
}

/** The state of a convolution: its inputs for the last few tokens. */
export const convolutionState = ({ channels, kernelSize }: Convolution): number[] => [kernelSize - 1, channels];

/** Mixes each channel with its own values for the tokens just before. */
export function causalConvolution(
  layers: Layers,
  state: CarriedState,
  activations: string,
  name: string,
  { channels, kernelSize, biased }: Convolution,
): string {
  const kernel = wideWeight(layers, `${name}.weight`, channels, 1, kernelSize);
  const bias = biased ? wideWeight(layers, `${name}.bias`, channels) : "";
  const inputs = [state.bySequence(activations, channels), kernel, bias];
  return state.advance("com.microsoft.CausalConvWithState", inputs, { channels_last: 1 });
}
