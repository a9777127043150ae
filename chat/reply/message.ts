// What reading a reply gives.
import type { Message } from "../../runtime/chat/request.ts";

export interface ToolCall {
  id: string;
  type: "function";
  // biome-ignore lint/suspicious/noExplicitAny: callers know their own tools' parameters
  function: { name: string; arguments: Record<string, any> };
  /** The arguments as the model wrote them, in JSON, where the object doesn't tell: `1.0`, key order or spacing. */
  arguments_text?: string;
}

export interface ReplyMessage extends Message {
  /** Empty for a reply that only calls tools. */
  content: string;
  reasoning_content?: string;
  tool_calls?: ToolCall[];
}

export type ReplyPiece = { type: "content" | "reasoning"; text: string } | { type: "tool_call"; call: ToolCall };

/**
 * A call as it is written. `index` counts the calls that were started, and the texts of one index join to JSON.
 * A call that breaks off gets no `tool_call` piece, and comes as content.
 */
export type CallPiece =
  | { type: "tool_call_start"; index: number; id: string; name: string }
  | { type: "tool_call_arguments"; index: number; text: string };

export interface ReplyParser<Piece = ReplyPiece> {
  /** Takes more of the reply, and gives what is now certain. What may be the start of a marker is held back. */
  push(text: string): Piece[];
  /** Gives all that was held back. */
  end(): Piece[];
  /** The pieces so far, as one message. */
  readonly message: ReplyMessage;
}
