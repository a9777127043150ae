import { badRequest } from "../../runtime/chat/request.ts";
import { argumentsText } from "../model/calls.ts";
import type { ReplyMessage } from "./message.ts";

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
