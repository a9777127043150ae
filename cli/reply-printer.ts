import type { WriteStream } from "node:tty";
import type { ToolCall } from "../chat/index.ts";
import type { Reply, ReplyEvent } from "../inference/index.ts";
import { stringifyJson } from "../runtime/json/dump.ts";

export interface Outputs {
  stdout: WriteStream;
  stderr: WriteStream;
}

/** Shows one reply as it comes: its content and calls on standard output, and its reasoning dimmed on standard error. */
export class ReplyPrinter {
  readonly #outputs: Outputs;
  #hasContent = false;
  #midThought = false;
  #isAfterCall = false;

  constructor(outputs: Outputs) {
    this.#outputs = outputs;
  }

  /** The line is ended even if the reply fails or is aborted. */
  async print(events: AsyncIterable<ReplyEvent>): Promise<Reply> {
    let reply: Reply | undefined;
    try {
      for await (const event of events) {
        if ("text" in event) this.#write(event);
        if (event.type === "tool_call") this.#writeCall(event.call);
        if (event.type === "done") reply = event;
      }
    } finally {
      this.#endThought();
      if (reply || this.#hasContent) this.#outputs.stdout.write("\n");
    }
    if (!reply) throw new Error("The reply ended before it was done");
    return reply;
  }

  /** A line that is about the reply and not part of it. */
  note(text: string): void {
    this.#dim(`${text}\n`);
  }

  #write({ type, text }: { type: string; text: string }): void {
    if (type === "reasoning") {
      this.#dim(text);
      this.#midThought = !text.endsWith("\n");
      return;
    }
    this.#endThought();
    this.#hasContent ||= text !== "";
    this.#outputs.stdout.write(this.#isAfterCall && !text.startsWith("\n") ? `\n${text}` : text);
    this.#isAfterCall = false;
  }

  #writeCall({ function: called, arguments_text }: ToolCall): void {
    const written = arguments_text?.replace(/\s*[\r\n]\s*/g, " ") ?? stringifyJson(called.arguments, false);
    const line = `{"name": ${JSON.stringify(called.name)}, "arguments": ${written}}`;
    this.#write({ type: "content", text: this.#hasContent ? `\n${line}` : line });
    this.#isAfterCall = true;
  }

  #endThought(): void {
    if (this.#midThought) this.#outputs.stderr.write("\n");
    this.#midThought = false;
  }

  #dim(text: string): void {
    const { stderr } = this.#outputs;
    stderr.write(stderr.isTTY && stderr.hasColors() ? `\x1b[2m${text}\x1b[22m` : text);
  }
}
