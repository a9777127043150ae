import type { InferenceSession, Tensor } from "onnxruntime-node";
import type { Provider } from "../devices.ts";
import { planInputs, type StateInput, type StepInput } from "./export-inputs.ts";
import { GpuSlicer } from "./gpu-slicer.ts";
import { feedable, lastRow, truncated } from "./tensors.ts";

/** Bounds the memory of a run, which may hold logits for each position, and the wait after an abort. */
const PREFILL_CHUNK = 128;
/** From 32 tokens a run, ONNX Runtime 1.31's fused attention gives wrong results on some drivers, such as lavapipe. */
const WEBGPU_PREFILL_CHUNK = 31;

/** Runs a decoder's graph, and keeps the state that the tokens it has seen leave behind. */
export class Decoder {
  readonly device: Provider;
  readonly #session: InferenceSession;
  readonly #steps: StepInput[];
  readonly #states: StateInput[];
  readonly #slicer = new GpuSlicer();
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
  async logitsAfter(tokens: readonly number[], throwIfCancelled?: () => void): Promise<Float32Array> {
    throwIfCancelled?.();
    // The last token always runs, for its logits.
    let shared = 0;
    while (shared < tokens.length - 1 && tokens[shared] === this.#seen[shared]) shared++;
    if (shared < this.#seen.length) await this.#rewind(shared);
    const chunk = this.device === "webgpu" ? WEBGPU_PREFILL_CHUNK : PREFILL_CHUNK;
    for (;;) {
      const logits = await this.#run(tokens.slice(this.#seen.length, this.#seen.length + chunk));
      if (this.#seen.length === tokens.length) return lastRow(logits);
      throwIfCancelled?.();
    }
  }

  async release(): Promise<void> {
    this.#replaceCache([]);
    await this.#slicer.release();
    await this.#session.release();
  }

  /** A recurrent state, or a cache that has dropped its oldest tokens, can't be cut back and starts again. */
  async #rewind(length: number): Promise<void> {
    const axes = this.#states.map(({ axis }) => axis ?? -1);
    const whole = this.#cache.every((tensor, i) => tensor.dims[axes[i]] === this.#seen.length);
    const kept = whole ? length : 0;
    const cut: Tensor[] = [];
    for (const [i, tensor] of this.#cache.entries()) {
      if (kept === 0) cut.push(this.#states[i].empty());
      else if (tensor.location === "cpu") cut.push(truncated(tensor, axes[i], kept));
      else cut.push(await this.#slicer.truncated(tensor, axes[i], kept));
    }
    this.#replaceCache(cut);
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
