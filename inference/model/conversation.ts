import type { Message, Request } from "../../chat/index.ts";
import type { GenerateOptions } from "../options/options.ts";
import type { ChatModel, ReplyEvent } from "./model.ts";

/** Of the window, what is left for a reply; and of the rest, what a chat keeps when it is cut. */
const REPLY_SHARE = 1 / 4;
const KEPT_SHARE = 3 / 4;

/** A chat that keeps its own history, one turn at a time. */
export class Conversation {
  /** How many of the oldest messages the last turn left out, to fit the window. */
  dropped = 0;
  readonly #model: ChatModel;
  readonly #opening: Message[];
  readonly #variables: Record<string, unknown>;
  #history: Message[];

  constructor(model: ChatModel, system?: string, earlier: Message[] = [], variables: Record<string, unknown> = {}) {
    this.#variables = variables;
    this.#model = model;
    this.#opening = system === undefined ? [] : [{ role: "system", content: system }];
    this.#history = [...this.#opening, ...earlier];
  }

  /**
   * Streams the reply to a user's text or parts. A reply that is aborted is kept as far as it came. A message that gets no
   * reply is left out, since many templates insist that the roles alternate.
   */
  async *ask(said: string | object[], options: GenerateOptions): AsyncGenerator<ReplyEvent> {
    const { messages } = this.#fitted([...this.#history, { role: "user", content: said }], options);
    let content = "";
    try {
      for await (const event of this.#model.stream({ ...this.#variables, messages }, options)) {
        if (event.type === "content") content += event.text;
        if (event.type === "done") this.#history = [...messages, event.message];
        yield event;
      }
    } catch (error) {
      if (options.signal?.aborted && content) this.#history = [...messages, { role: "assistant", content }];
      throw error;
    }
  }

  /** A chat that nears the window's end loses its oldest turns, and enough of them that the next ones find the cache. */
  #fitted(messages: Message[], { maxNewTokens = Number.POSITIVE_INFINITY, controlTokens }: GenerateOptions): Request {
    const { tokenizer, contextLength } = this.#model;
    const options = { adapt: true, controlTokens };
    const room = contextLength - Math.min(maxNewTokens, Math.ceil(contextLength * REPLY_SHARE));
    const count = (chat: Message[]): number =>
      tokenizer.encode({ ...this.#variables, messages: chat }, options).ids.length;
    this.dropped = 0;
    if (!Number.isFinite(room) || count(messages) <= room) return { messages };
    const fewest = count([...this.#opening, ...messages.slice(-1)]);
    // The model says what is wrong with a message that is too long by itself.
    if (fewest >= contextLength) return { messages: [...this.#opening, ...messages.slice(-1)] };
    const maxTokens = Math.max(Math.floor(room * KEPT_SHARE), fewest);
    const { request, dropped } = tokenizer.fit({ ...this.#variables, messages }, { ...options, maxTokens });
    this.dropped = dropped;
    return request;
  }

  clear(): void {
    this.#history = this.#opening;
  }
}
