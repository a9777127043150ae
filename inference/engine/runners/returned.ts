import type { InferenceSession, Tensor } from "onnxruntime-node";
import type { Architecture } from "../../architectures/architecture.ts";
import type { Logits } from "../../sampling/logits.ts";
import type { Embedder } from "./embedder.ts";
import type { GraphInputs, StateInput } from "./export-inputs.ts";
import { GpuSlicer } from "./gpu-slicer.ts";
import { imageFeeds, twoWayFeeds } from "./image-feeds.ts";
import { RecurrentStates } from "./recurrent-states.ts";
import type { Entry, Runner } from "./runner.ts";
import { type Feeds, feedable, lastRow, truncated } from "./tensors.ts";

/** The keys and values that some tokens have left behind. */
interface Cache {
  tensors: Tensor[];
  length: number;
}

/**
 * Runs a graph that takes one sequence's whole cache and returns it longer, as ONNX exports do. A block is all of one
 * sequence's keys and values, and the sequences of a step run one after another.
 */
export class ReturnedCacheRunner implements Runner {
  readonly blockSize = Number.MAX_SAFE_INTEGER;
  readonly blockCount: number;
  readonly maxSequences: number;
  readonly chunkSize: number;
  readonly states: RecurrentStates | undefined;
  readonly #session: InferenceSession;
  readonly #inputs: GraphInputs;
  readonly #embedder: Embedder | undefined;
  /** Known for chatc's own graphs, not for exports. */
  readonly #model: Architecture | undefined;
  readonly #slicer = new GpuSlicer();
  readonly #growing: (StateInput & { axis: number })[];
  readonly #caches = new Map<number, Cache>();

  constructor(
    session: InferenceSession,
    inputs: GraphInputs,
    { sequences, states, chunkSize }: { sequences: number; states: number; chunkSize: number },
    embedder?: Embedder,
    model?: Architecture,
  ) {
    this.#session = session;
    this.#inputs = inputs;
    this.#embedder = embedder;
    this.#model = model;
    this.#growing = inputs.states.flatMap(({ axis, ...input }) => (axis === undefined ? [] : [{ ...input, axis }]));
    const recurrent = inputs.states.filter(({ axis }) => axis === undefined);
    this.states = recurrent.length ? new RecurrentStates(recurrent, states) : undefined;
    this.blockCount = sequences;
    this.maxSequences = sequences;
    this.chunkSize = chunkSize;
  }

  canCut(block: number): boolean {
    const cache = this.#caches.get(block);
    return this.#growing.every(({ axis }, i) => cache?.tensors[i].dims[axis] === cache?.length);
  }

  freeBlock(block: number): void {
    for (const tensor of this.#caches.get(block)?.tensors ?? []) tensor.dispose();
    this.#caches.delete(block);
  }

  async run(entries: readonly Entry[]): Promise<Logits[]> {
    const logits: Logits[] = [];
    for (const entry of entries) logits.push({ values: await this.#compute(entry) });
    return logits;
  }

  async release(): Promise<void> {
    for (const block of this.#caches.keys()) this.freeBlock(block);
    await this.states?.release();
    await this.#slicer.release();
    await this.#embedder?.release();
    await this.#session.release();
  }

  async #compute(entry: Entry): Promise<Float32Array> {
    const { tokens, past, isLong } = entry;
    const [block] = entry.blocks;
    const { steps, embedded } = this.#inputs;
    const tensors = await this.#cacheAfter(block, past);
    const feeds: Feeds = (await this.#embedder?.embed(tokens, embedded)) ?? {};
    if (this.#model) Object.assign(feeds, imageFeeds(this.#model, [entry]), twoWayFeeds(this.#model, entry));
    for (const { name, make } of steps) feeds[name] = make(tokens, past, isLong);
    for (const [i, { name }] of this.#growing.entries()) feeds[name] = tensors[i];
    const outputs = await (this.states?.run(this.#session, feeds, [entry]) ?? this.#session.run(feeds));
    this.#replace(block, {
      tensors: this.#growing.map(({ output }) => feedable(outputs[output])),
      length: past + tokens.length,
    });
    return lastRow(outputs.logits);
  }

  async #cacheAfter(block: number, length: number): Promise<Tensor[]> {
    const cache = this.#caches.get(block);
    if (cache?.length === length) return cache.tensors;
    const tensors: Tensor[] = [];
    for (const [i, { axis, empty }] of this.#growing.entries()) {
      const whole = cache?.tensors[i];
      if (!whole || !length) tensors.push(empty());
      else if (whole.location === "cpu") tensors.push(truncated(whole, axis, length));
      else tensors.push(await this.#slicer.truncated(whole, axis, length));
    }
    this.#replace(block, { tensors, length });
    return tensors;
  }

  #replace(block: number, cache: Cache): void {
    this.freeBlock(block);
    this.#caches.set(block, cache);
  }
}
