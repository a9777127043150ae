import type { Range } from "../../chat/trace/tracer.ts";
import { loadModel } from "../../inference/browser/index.ts";
import { Conversation } from "../../inference/model/conversation.ts";
import type { PromptModel } from "../../inference/model/model.ts";
import type { Message } from "../../runtime/chat/request.ts";
import type { OpenOptions } from "../../sources/files.ts";
import type { SourceRequest } from "./sources.ts";

const MOST_NEW_TOKENS = 512;

/** One model, and one reply at a time. Each call resolves to a line on how the reply went. */
export class ModelHost {
  #model: PromptModel | undefined;
  #stopper = new AbortController();

  constructor(private readonly onText: (text: string) => void) {}

  /** Gives where it runs. */
  async load({ source, hubUrl }: SourceRequest, onProgress: OpenOptions["onProgress"]): Promise<string> {
    await this.#model?.dispose();
    this.#model = (await loadModel(source, { hubUrl, onProgress })) as PromptModel;
    return `${this.#model.device === "cpu" ? "WebAssembly" : "WebGPU"}, ${this.#model.dtype}`;
  }

  /** The last message is the user's. */
  chat(messages: Message[]): Promise<string> {
    return this.#timed(async (model, options) => {
      const conversation = new Conversation(model, undefined, messages.slice(0, -1));
      for await (const event of conversation.ask(String(messages.at(-1)?.content), options)) {
        if (event.type === "done") return event.usage.completionTokens;
        if ("text" in event) this.onText(event.text);
      }
      return 0;
    });
  }

  /** What the model writes after a prompt, with its markers. The control tokens that a user typed stay text. */
  complete({ text: prompt, typedTokens }: { text: string; typedTokens: Range[] }): Promise<string> {
    return this.#timed(async (model, options) => {
      const isTyped = new Uint8Array(prompt.length);
      for (const range of typedTokens) isTyped.fill(1, ...range);
      const ids = model.tokenizer.encoder.encode(prompt, (start) => !isTyped[start]);
      for await (const { text, end } of model.complete(ids, {
        ...options,
        skipSpecialTokens: false,
      })) {
        this.onText(text);
        if (end) return end.usage.completionTokens;
      }
      return 0;
    });
  }

  stop(): void {
    this.#stopper.abort();
  }

  async #timed(
    run: (model: PromptModel, options: { maxNewTokens: number; signal: AbortSignal }) => Promise<number>,
  ): Promise<string> {
    this.#stopper = new AbortController();
    const [{ signal }, start] = [this.#stopper, performance.now()];
    try {
      const tokens = await run(this.#model as PromptModel, { maxNewTokens: MOST_NEW_TOKENS, signal });
      return `${tokens} tokens in ${((performance.now() - start) / 1000).toFixed(1)} s`;
    } catch (error) {
      if (signal.aborted) return "Stopped";
      throw error;
    }
  }
}
