// A reply's pieces, as the Messages API's content blocks and the events that build them.
import { randomBytes } from "node:crypto";
import type { ReplyPiece, ToolCall } from "../../chat/index.ts";
import { argumentsText } from "../../chat/model/calls.ts";
import { signatureOf } from "./history.ts";

export interface StreamEvent {
  type: string;
  [field: string]: unknown;
}

export const uniqueId = (prefix: string): string => `${prefix}_${randomBytes(12).toString("hex")}`;

/** The JSON of an object with one more field, whose value is JSON already. That keeps a model's `1.0` and long integers. */
export const withJsonField = (fields: object, name: string, json: string): string =>
  `${JSON.stringify(fields).slice(0, -1)},"${name}":${json}}`;

/**
 * One block ends before the next starts, and none can be taken back or marked as unfinished. So a call becomes a block
 * only once it is known to be whole.
 */
export class Content {
  /** The JSON of each block that has ended. */
  private readonly ended: string[] = [];
  private open: { type: "content" | "reasoning"; text: string } | undefined;

  constructor(private readonly hidesThinking: boolean) {}

  get json(): string {
    return `[${this.ended.join(",")}]`;
  }

  *add(piece: ReplyPiece): Generator<StreamEvent> {
    if (piece.type === "tool_call") return yield* this.addCall(piece.call);
    const { type, text } = piece;
    if (!text) return;
    if (this.open?.type !== type) {
      yield* this.close();
      this.open = { type, text: "" };
      yield this.start(type === "content" ? this.text("") : { type: "thinking", thinking: "", signature: "" });
    }
    this.open.text += text;
    if (type === "content") yield this.delta({ type: "text_delta", text });
    else if (!this.hidesThinking) yield this.delta({ type: "thinking_delta", thinking: text });
  }

  *close(): Generator<StreamEvent> {
    if (!this.open) return;
    const { type, text } = this.open;
    this.open = undefined;
    if (type === "content") return yield this.stop(JSON.stringify(this.text(text)));
    // Clients drop a thinking block that has no signature.
    const [thinking, signature] = this.hidesThinking ? ["", signatureOf(text)] : [text, signatureOf("")];
    yield this.delta({ type: "signature_delta", signature });
    yield this.stop(JSON.stringify({ type: "thinking", thinking, signature }));
  }

  private *addCall(call: ToolCall): Generator<StreamEvent> {
    yield* this.close();
    // Clients need an id that no other call of the chat has, which the model's own may not be.
    const block = { type: "tool_use", id: uniqueId("toolu"), name: call.function.name, caller: { type: "direct" } };
    const input = argumentsText(call);
    yield this.start({ ...block, input: {} });
    yield this.delta({ type: "input_json_delta", partial_json: input });
    yield this.stop(withJsonField(block, "input", input));
  }

  private text(text: string): object {
    return { type: "text", text, citations: null };
  }

  private start(block: object): StreamEvent {
    return { type: "content_block_start", index: this.ended.length, content_block: block };
  }

  private delta(delta: object): StreamEvent {
    return { type: "content_block_delta", index: this.ended.length, delta };
  }

  private stop(json: string): StreamEvent {
    return { type: "content_block_stop", index: this.ended.push(json) - 1 };
  }
}
