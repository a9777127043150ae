// Works out from a graph's own metadata how to feed each of its inputs.
import type { InferenceSession, Tensor } from "onnxruntime-node";
import { ModelError } from "../../../sources/model-error.ts";
import { byteSize, type ElementType, integers, isElementType, zeros } from "./tensors.ts";

/** An input that follows from the new tokens and from how many came before them. */
export interface StepInput {
  name: string;
  make(tokens: readonly number[], past: number): Tensor;
}

/** An input that is one of the last run's outputs. */
export interface StateInput {
  name: string;
  output: string;
  /** The axis that grows with each token. A recurrent state has none. */
  axis: number | undefined;
  /** What each token adds to it. */
  bytesPerToken: number;
  empty(): Tensor;
}

export interface GraphInputs {
  steps: StepInput[];
  states: StateInput[];
}

interface Input {
  name: string;
  type: ElementType;
  shape: readonly (number | string)[];
}

type Signature = Pick<InferenceSession, "inputMetadata" | "outputNames">;

function cannotFeed(name: string, reason: string): Error {
  return new ModelError("unsupported", `chatc can't feed the graph's input "${name}": ${reason}`);
}

function stepInput({ name, type, shape }: Input): StepInput["make"] | undefined {
  const single = shape.map(() => 1);
  const row = (length: number): number[] => single.with(-1, length);
  switch (name) {
    case "input_ids":
      return (tokens) => integers(type, row(tokens.length), (i) => tokens[i]);
    case "attention_mask":
      if (shape.length !== 2 || type.startsWith("float")) throw cannotFeed(name, "it isn't a row of integers");
      return (tokens, past) => integers(type, row(past + tokens.length), () => 1);
    case "position_ids":
    case "cache_position":
      if (shape.length > 2) throw cannotFeed(name, "it has more than one position for each token");
      return (tokens, past) => integers(type, row(tokens.length), (i) => past + i);
    case "use_cache_branch":
      return (_, past) => integers(type, single, () => Number(past > 0));
    case "num_logits_to_keep":
    case "logits_to_keep":
      return () => integers(type, single, () => 1);
    default:
      return undefined;
  }
}

function stateInput({ name, type, shape }: Input, outputs: readonly string[], headSize?: number): StateInput {
  const candidates = [name.replace(/^past_key_values/, "present"), name.replace(/^past/, "present")];
  const output = candidates.find((candidate) => name.startsWith("past") && outputs.includes(candidate));
  if (!output) throw cannotFeed(name, "it is neither a decoder's usual input nor a state with a `present` output");

  // Attention's keys and values are [batch, heads, tokens, head size], whatever an exporter calls the axes.
  const attention = /[._](?:key|value)$/.test(name) && shape.length === 4;
  const named = shape.findIndex((size) => /seq|past/i.test(String(size)));
  const axis = named < 0 && attention ? 2 : named;
  const dims = shape.map((size, index) => {
    if (index === axis && typeof size === "number") throw cannotFeed(name, `its length is fixed at ${size}`);
    if (index === axis) return 0;
    if (typeof size === "number") return size;
    if (index === 0) return 1;
    if (attention && index === 3 && headSize) return headSize;
    throw cannotFeed(name, `the size of its axis ${index} (${size}) is unknown`);
  });
  const bytesPerToken = axis < 0 ? 0 : byteSize(type, dims.with(axis, 1));
  return { name, output, axis: axis < 0 ? undefined : axis, bytesPerToken, empty: () => zeros(type, dims) };
}

export function planInputs(graph: Signature, headSize?: number): GraphInputs {
  const steps: StepInput[] = [];
  const states: StateInput[] = [];
  for (const metadata of graph.inputMetadata) {
    const { name } = metadata;
    if (!metadata.isTensor) throw cannotFeed(name, "it isn't a tensor");
    const { type, shape } = metadata;
    if (!isElementType(type)) throw cannotFeed(name, `its type is ${type}`);
    const make = stepInput({ name, type, shape });
    if (make) steps.push({ name, make });
    else states.push(stateInput({ name, type, shape }, graph.outputNames, headSize));
  }
  if (!steps.some(({ name }) => name === "input_ids"))
    throw new ModelError("unsupported", 'the graph has no input "input_ids"');
  if (!graph.outputNames.includes("logits")) throw new ModelError("unsupported", 'the graph has no output "logits"');
  if (!states.length) {
    throw new ModelError(
      "unsupported",
      "the graph has no past_key_values inputs. Export it with the task text-generation-with-past.",
    );
  }
  return { steps, states };
}
