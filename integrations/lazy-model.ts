import type { ModelOptions } from "../inference/model/load.ts";
import type { ChatModel, PromptModel } from "../inference/model/model.ts";

/** A model that loads at its first use, or one that the caller loaded and still owns. */
export class LazyModel {
  #loading: Promise<ChatModel> | undefined;

  constructor(
    private readonly source: string | ChatModel,
    private readonly options: ModelOptions,
  ) {}

  /** Aborting ends this caller's wait. The load goes on, for the others. */
  get(signal?: AbortSignal): Promise<PromptModel> {
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      const leave = (): void => reject(signal?.reason);
      signal?.addEventListener("abort", leave);
      this.#load()
        .then((model) => resolve(model as PromptModel), reject)
        .finally(() => signal?.removeEventListener("abort", leave));
    });
  }

  async dispose(): Promise<void> {
    const loading = this.#loading;
    this.#loading = undefined;
    // The call that started a failed load has reported it.
    await (await loading?.catch(() => undefined))?.dispose();
  }

  async #load(): Promise<ChatModel> {
    const { source, options } = this;
    if (typeof source !== "string") return source;
    this.#loading ??= import("../inference/model/load.ts").then(({ loadModel }) => loadModel(source, options));
    const loading = this.#loading;
    return loading.catch((error: unknown) => {
      // A failed download may work at the next call.
      if (this.#loading === loading) this.#loading = undefined;
      throw error;
    });
  }
}
