// Works out from a graph's own metadata how to feed each of its inputs.
import type { InferenceSession, Tensor } from "onnxruntime-node";
import { ModelError } from "../../../workers/model-error.ts";
import { byteSize, type ElementType, integers, isElementType, zeros } from "./tensors.ts";

/** An input that follows from the new tokens and from how many came before them. */
export interface StepInput {
  name: string;
  make(tokens: readonly number[], past: number, isLong?: boolean): Tensor;
}

/** An input that is one of the last run's outputs. */
export interface StateInput {
  name: string;
  output: string;
  /** The axis that grows with each token. A recurrent state has none. */
  axis: number | undefined;
  /** What each token adds to it. */
  bytesPerToken: number;
  /** What a recurrent state takes. */
  bytesPerState: number;
  empty(): Tensor;
}

export interface GraphInputs {
  steps: StepInput[];
  /** The inputs that a split export's embedding graph makes from the new tokens. */
  embedded: { name: string; type: ElementType }[];
  states: StateInput[];
}

interface Input {
  name: string;
  type: ElementType;
  shape: readonly (number | string)[];
}

type Signature = Pick<InferenceSession, "inputMetadata" | "outputNames">;

/** A model that also reads images gives each token a time, a row and a column. In text they are equal. */
const POSITION_PARTS = 3;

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
    case "cache_position": {
      if (shape.length > 3) throw cannotFeed(name, `it has ${shape.length} axes`);
      const parts = shape.length < 3 ? 1 : typeof shape[0] === "number" ? shape[0] : POSITION_PARTS;
      return ({ length }, past) => integers(type, single.with(0, parts).with(-1, length), (i) => past + (i % length));
    }
    case "is_long":
      return (tokens, _, isLong) => integers(type, row(tokens.length), () => Number(isLong ?? false));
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
  const bytesPerState = byteSize(type, dims);
  return {
    name,
    output,
    axis: axis < 0 ? undefined : axis,
    bytesPerToken,
    bytesPerState,
    empty: () => zeros(type, dims),
  };
}

function inputsOf(graph: Signature): Input[] {
  return graph.inputMetadata.map((metadata) => {
    const { name } = metadata;
    if (!metadata.isTensor) throw cannotFeed(name, "it isn't a tensor");
    const { type, shape } = metadata;
    if (!isElementType(type)) throw cannotFeed(name, `its type is ${type}`);
    return { name, type, shape };
  });
}

/** onnxruntime-genai's embedding graphs also take the features of images and sound, of which text has none. */
export function planEmbeddingInputs(graph: Signature): StepInput[] {
  return inputsOf(graph).map((input) => {
    const { name, type, shape } = input;
    const none = shape.map((size) => (typeof size === "number" ? size : 0));
    const isOfMedia = name.endsWith("_features") && none.includes(0);
    const make = name === "input_ids" ? stepInput(input) : isOfMedia && (() => zeros(type, none));
    if (!make) throw cannotFeed(name, "an embedding graph gets only ids, and no features of images or sound");
    return { name, make };
  });
}

/** `embeddings` are the outputs of the embedding graph, if there is one. */
export function planInputs(graph: Signature, headSize?: number, embeddings: readonly string[] = []): GraphInputs {
  const { steps, embedded, states }: GraphInputs = { steps: [], embedded: [], states: [] };
  for (const input of inputsOf(graph)) {
    const { name } = input;
    const make = stepInput(input);
    if (make) steps.push({ name, make });
    else if (embeddings.includes(name)) embedded.push(input);
    else if (name === "inputs_embeds") throw cannotFeed(name, "no embed_tokens.onnx beside the decoder gives it");
    else states.push(stateInput(input, graph.outputNames, headSize));
  }
  if (!embedded.length && !steps.some(({ name }) => name === "input_ids"))
    throw new ModelError("unsupported", 'the graph has no input "input_ids"');
  if (!graph.outputNames.includes("logits")) throw new ModelError("unsupported", 'the graph has no output "logits"');
  if (!states.length) {
    throw new ModelError(
      "unsupported",
      "the graph has no past_key_values inputs. Export it with the task text-generation-with-past.",
    );
  }
  return { steps, embedded, states };
}
