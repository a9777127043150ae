import type { Message } from "../chat/index.ts";
import type { ChatModel, ReplyEvent } from "./model.ts";
import type { GenerateOptions } from "./options.ts";

/** A chat that keeps its own history, one turn at a time. */
export class Conversation {
  readonly #model: ChatModel;
  readonly #opening: Message[];
  #history: Message[];

  constructor(model: ChatModel, system?: string) {
    this.#model = model;
    this.#opening = system === undefined ? [] : [{ role: "system", content: system }];
    this.#history = this.#opening;
  }

  /**
   * Streams the reply to a user's message. A reply that is aborted is kept as far as it came. A message that gets no
   * reply is left out, since many templates insist that the roles alternate.
   */
  async *ask(text: string, options: GenerateOptions): AsyncGenerator<ReplyEvent> {
    const messages = [...this.#history, { role: "user", content: text }];
    let content = "";
    try {
      for await (const event of this.#model.stream({ messages }, options)) {
        if (event.type === "content") content += event.text;
        if (event.type === "done") this.#history = [...messages, event.message];
        yield event;
      }
    } catch (error) {
      if (options.signal?.aborted && content) this.#history = [...messages, { role: "assistant", content }];
      throw error;
    }
  }

  clear(): void {
    this.#history = this.#opening;
  }
}
