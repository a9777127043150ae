// An assistant's past turn, from the parts that frameworks keep of it.
import type { Message } from "../runtime/chat/request.ts";

export interface PastCall {
  id: string | undefined;
  name: string;
  values: unknown;
  /** The arguments as the model wrote them, if the framework kept that. */
  written: unknown;
}

export function assistantMessage(content: unknown, reasoning: unknown, calls: PastCall[]): Message {
  const toolCalls = calls.map(({ id, name, values, written }) => ({
    id,
    type: "function",
    function: { name, arguments: values },
    ...(typeof written === "string" && { arguments_text: written }),
  }));
  return {
    role: "assistant",
    content,
    ...(reasoning ? { reasoning_content: reasoning } : {}),
    ...(toolCalls.length > 0 && { tool_calls: toolCalls }),
  };
}
