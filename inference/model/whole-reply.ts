// Holds a parsed reply to its plan: a continued message is whole, and a single call is single.
import { type Chat, isReasoning } from "../../chat/model/chat.ts";
import { writeMessage } from "../../chat/model/write.ts";
import type { CallPiece, ReplyMessage } from "../../chat/reply/message.ts";
import type { DetailedReplyEvent } from "./model.ts";

/** The generated message, after the start that the chat gave it. */
export function wholeMessage({ messages, continues }: Chat, generated: ReplyMessage): ReplyMessage {
  if (!continues) return generated;
  const last = messages[messages.length - 1];
  const given = writeMessage(last);
  const field = continues === "reasoning" ? (last.parts.find(isReasoning)?.field ?? "reasoning_content") : continues;
  const { content, reasoning_content: reasoning = "", ...rest } = generated;
  const [start, text] = [given[field] ?? "", field === "content" ? content : reasoning];
  const whole = Array.isArray(start) ? [...start, { type: "text", text }] : start + text;
  // The parser takes any other field for reasoning, which the content then follows.
  return { ...rest, ...given, content: content || (given.content ?? ""), [field]: whole };
}

export function withFirstCall(message: ReplyMessage): ReplyMessage {
  return message.tool_calls ? { ...message, tool_calls: message.tool_calls.slice(0, 1) } : message;
}

/** A call that is written in an unusual way escapes the grammar, but may still be read. */
export async function* withOneCall(events: AsyncIterable<DetailedReplyEvent>): AsyncGenerator<DetailedReplyEvent> {
  let isFull = false;
  // The pieces of later calls, which count only if the first breaks off.
  const held: (DetailedReplyEvent & CallPiece)[] = [];
  for await (const event of events) {
    const isLater = "index" in event && event.index > 0;
    if (isLater || (isFull && event.type === "tool_call")) {
      const { logprobs, completionIds } = event;
      if (isLater) held.push({ ...event, logprobs: undefined, ...(completionIds && { completionIds: [] }) });
      const tokens = { ...(logprobs && { logprobs }), ...(completionIds && { completionIds }) };
      if (logprobs || completionIds) yield { type: "content", text: "", ...tokens };
      continue;
    }
    if (event.type === "tool_call") {
      isFull = true;
      const start = held.find((piece) => piece.type === "tool_call_start" && piece.id === event.call.id);
      for (const piece of held) if (piece.index === start?.index) yield { ...piece, index: 1 };
    }
    yield event.type === "done" ? { ...event, message: withFirstCall(event.message) } : event;
  }
}
