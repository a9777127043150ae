import type { InferenceSession, Tensor } from "onnxruntime-node";
import type { Logits } from "../../sampling/logits.ts";
import type { Provider } from "../devices.ts";
import type { Embedder } from "./embedder.ts";
import type { GraphInputs } from "./export-inputs.ts";
import { GpuSlicer } from "./gpu-slicer.ts";
import type { Entry, Runner } from "./runner.ts";
import { type Feeds, feedable, lastRow, truncated } from "./tensors.ts";

/** The states that some tokens have left behind. */
interface State {
  tensors: Tensor[];
  length: number;
}

/**
 * Runs a graph that takes one sequence's whole cache and returns it longer, as ONNX exports do. A block is all of one
 * sequence's states, and the sequences of a step run one after another.
 */
export class ReturnedCacheRunner implements Runner {
  readonly blockSize = Number.MAX_SAFE_INTEGER;
  readonly blockCount: number;
  readonly maxSequences: number;
  readonly chunkSize: number;
  readonly #session: InferenceSession;
  readonly #inputs: GraphInputs;
  readonly #embedder: Embedder | undefined;
  readonly #slicer = new GpuSlicer();
  readonly #states = new Map<number, State>();

  constructor(
    session: InferenceSession,
    inputs: GraphInputs,
    device: Provider,
    sequences: number,
    embedder?: Embedder,
  ) {
    this.#session = session;
    this.#inputs = inputs;
    this.#embedder = embedder;
    this.blockCount = sequences;
    this.maxSequences = sequences;
    // An export may give logits for each position. From 32 tokens a run, ONNX Runtime 1.31's GroupQueryAttention gives
    // wrong results on some WebGPU drivers, such as lavapipe.
    this.chunkSize = device === "webgpu" ? 31 : 128;
  }

  /** A recurrent state, or a cache that has dropped its oldest tokens, can't be cut back. */
  canCut(block: number): boolean {
    const state = this.#states.get(block);
    return this.#inputs.states.every(
      ({ axis }, i) => axis !== undefined && state?.tensors[i].dims[axis] === state?.length,
    );
  }

  freeBlock(block: number): void {
    for (const tensor of this.#states.get(block)?.tensors ?? []) tensor.dispose();
    this.#states.delete(block);
  }

  async run(entries: readonly Entry[]): Promise<Logits[]> {
    const logits: Logits[] = [];
    for (const entry of entries) logits.push({ values: await this.#compute(entry) });
    return logits;
  }

  async release(): Promise<void> {
    for (const block of this.#states.keys()) this.freeBlock(block);
    await this.#slicer.release();
    await this.#embedder?.release();
    await this.#session.release();
  }

  async #compute({ tokens, past, isLong, blocks: [block] }: Entry): Promise<Float32Array> {
    const { steps, embedded, states } = this.#inputs;
    const tensors = await this.#statesAfter(block, past);
    const feeds: Feeds = (await this.#embedder?.embed(tokens, embedded)) ?? {};
    for (const { name, make } of steps) feeds[name] = make(tokens, past, isLong);
    for (const [i, { name }] of states.entries()) feeds[name] = tensors[i];
    const outputs = await this.#session.run(feeds);
    this.#replace(block, {
      tensors: states.map(({ output }) => feedable(outputs[output])),
      length: past + tokens.length,
    });
    return lastRow(outputs.logits);
  }

  async #statesAfter(block: number, length: number): Promise<Tensor[]> {
    const state = this.#states.get(block);
    if (state?.length === length) return state.tensors;
    const tensors: Tensor[] = [];
    for (const [i, { axis, empty }] of this.#inputs.states.entries()) {
      const whole = state?.tensors[i];
      if (!whole || !length || axis === undefined) tensors.push(empty());
      else if (whole.location === "cpu") tensors.push(truncated(whole, axis, length));
      else tensors.push(await this.#slicer.truncated(whole, axis, length));
    }
    this.#replace(block, { tensors, length });
    return tensors;
  }

  #replace(block: number, state: State): void {
    this.freeBlock(block);
    this.#states.set(block, state);
  }
}
