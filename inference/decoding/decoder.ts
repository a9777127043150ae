import type { InferenceSession, Tensor } from "onnxruntime-node";
import type { Provider } from "./devices.ts";
import { planInputs, type StateInput, type StepInput } from "./inputs.ts";
import { feedable, lastRow, truncated } from "./tensors.ts";

/** Bounds the memory of a run, which may hold logits for each position, and the wait after an abort. */
const PREFILL_CHUNK = 128;

/** Runs a decoder's graph, and keeps the state that the tokens it has seen leave behind. */
export class Decoder {
  readonly device: Provider;
  readonly #session: InferenceSession;
  readonly #steps: StepInput[];
  readonly #states: StateInput[];
  #cache: Tensor[];
  /** The tokens that `#cache` stands for. */
  #seen: number[] = [];

  constructor(session: InferenceSession, device: Provider, headSize?: number) {
    const { steps, states } = planInputs(session, headSize);
    this.device = device;
    this.#session = session;
    this.#steps = steps;
    this.#states = states;
    this.#cache = states.map((state) => state.empty());
  }

  /** The scores of the token that follows `tokens`. Only what comes after the cached prefix is computed. */
  async logitsAfter(tokens: readonly number[], signal?: AbortSignal): Promise<Float32Array> {
    signal?.throwIfAborted();
    // The last token always runs, for its logits.
    let shared = 0;
    while (shared < tokens.length - 1 && tokens[shared] === this.#seen[shared]) shared++;
    if (shared < this.#seen.length) this.#rewind(shared);
    for (;;) {
      const logits = await this.#run(tokens.slice(this.#seen.length, this.#seen.length + PREFILL_CHUNK));
      if (this.#seen.length === tokens.length) return lastRow(logits);
      signal?.throwIfAborted();
    }
  }

  async release(): Promise<void> {
    this.#replaceCache([]);
    await this.#session.release();
  }

  /** A recurrent state, or a cache that has dropped its oldest tokens, can't be cut back and starts again. */
  #rewind(length: number): void {
    const axes = this.#states.map(({ axis }) => axis ?? -1);
    const whole = this.#cache.every((tensor, i) => tensor.dims[axes[i]] === this.#seen.length);
    const kept = whole ? length : 0;
    this.#replaceCache(
      this.#states.map((state, i) => (kept ? truncated(this.#cache[i], axes[i], kept) : state.empty())),
    );
    this.#seen.length = kept;
  }

  async #run(tokens: number[]): Promise<Tensor> {
    const feeds: Record<string, Tensor> = {};
    for (const { name, make } of this.#steps) feeds[name] = make(tokens, this.#seen.length);
    for (const [i, { name }] of this.#states.entries()) feeds[name] = this.#cache[i];
    const outputs = await this.#session.run(feeds);
    this.#replaceCache(this.#states.map(({ output }) => feedable(outputs[output])));
    this.#seen.push(...tokens);
    return outputs.logits;
  }

  #replaceCache(tensors: Tensor[]): void {
    for (const tensor of this.#cache) tensor.dispose();
    this.#cache = tensors;
  }
}
