import { ModelError } from "../../../workers/model-error.ts";
import type { Engine, Job, JobEvent } from "../job.ts";
import type { Setup } from "../setup.ts";
import type { EngineClient, StartEngine } from "./engine-client.ts";

/** Checks of its health don't start a process that keeps failing more often than this. */
const RESTART_PAUSE_MS = 2000;

/** Settles as `promise` does, or sooner with the signal's reason. */
function unlessAborted<T>(promise: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal?.reason);
    signal?.addEventListener("abort", abort);
    promise.then(resolve, reject).finally(() => signal?.removeEventListener("abort", abort));
  });
}

/**
 * Generates in a child process, or in a browser a worker. ONNX Runtime blocks its thread, a fault in it ends its process, and two versions of it
 * can't share one. After a crash, the next call starts the process again.
 */
export class LocalEngine implements Engine {
  readonly #setup: Setup;
  readonly #startEngine: StartEngine;
  #process: EngineClient;
  #opening: Promise<unknown> = Promise.resolve();
  #isOpen = true;
  #restartedAt = Number.NEGATIVE_INFINITY;
  #disposed: Error | undefined;

  /** `opened` has `setup` open. */
  constructor(opened: EngineClient, setup: Setup, startEngine: StartEngine) {
    this.#startEngine = startEngine;
    this.#process = opened;
    this.#setup = setup;
  }

  async *generate(job: Job, signal?: AbortSignal): AsyncGenerator<JobEvent> {
    signal?.throwIfAborted();
    if (this.#disposed) throw this.#disposed;
    if (this.#process.ended) this.#restart();
    const engine = this.#process;
    await unlessAborted(this.#opening, signal);
    for await (const event of engine.generate(job, signal)) {
      if (this.#disposed) throw this.#disposed;
      yield event;
    }
  }

  async isUp(): Promise<boolean> {
    const mayRestart = !this.#disposed && performance.now() - this.#restartedAt > RESTART_PAUSE_MS;
    if (this.#process.ended && mayRestart) this.#restart();
    return this.#isOpen && !this.#process.ended;
  }

  dispose(): Promise<void> {
    this.#disposed ??= new Error("The model has been disposed");
    return this.#process.kill(this.#disposed);
  }

  #restart(): void {
    const engine = this.#startEngine();
    this.#process = engine;
    this.#isOpen = false;
    this.#restartedAt = performance.now();
    this.#opening = engine.call("open", { setup: this.#setup }).catch(async (cause: Error) => {
      await engine.kill(cause);
      throw (
        this.#disposed ??
        new ModelError("crashed", `The model's process can't start again: ${cause.message}`, { cause })
      );
    });
    // The jobs that wait for it report a failure.
    this.#opening.then(
      () => {
        this.#isOpen = true;
      },
      () => {},
    );
  }
}
