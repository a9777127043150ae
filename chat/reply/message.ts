// What reading a reply gives.
import { badRequest, type Message } from "../../runtime/chat/request.ts";
import { argumentsText } from "../model/calls.ts";
import type { Recovery } from "./parse/recoveries.ts";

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
  /** The recoveries that reading the reply needed. It is not enumerable, so no copy of the message has it. */
  readonly recoveries?: readonly Recovery[];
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

/** A reply as OpenAI's API gives one, and takes one back in a history. */
export interface OpenAIMessage {
  role: "assistant";
  /** Null for a reply that only calls tools. */
  content: string | null;
  refusal: null;
  reasoning_content?: string;
  /** `arguments` is JSON text, with the keys and numbers that the model wrote. */
  tool_calls?: { id: string; type: "function"; function: { name: string; arguments: string } }[];
}

/** The message of `generate` or `parseReply`, as the `openai` package's types want an assistant's. */
export function toOpenAI(message: ReplyMessage): OpenAIMessage {
  if (message?.role !== "assistant")
    badRequest("toOpenAI takes an assistant's message: what parseReply gives, or the `message` of a generated reply");
  const { content, tool_calls: given, ...rest } = message;
  const calls = (given ?? []).map((call) => ({
    id: call.id,
    type: "function" as const,
    function: { name: call.function.name, arguments: argumentsText(call) },
  }));
  return {
    ...rest,
    role: "assistant",
    content: content || (calls.length ? null : ""),
    refusal: null,
    ...(calls.length > 0 && { tool_calls: calls }),
  };
}
