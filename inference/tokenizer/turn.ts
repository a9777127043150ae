import type { ReplyMessage } from "../../chat/index.ts";
import type { Message, Request } from "../../runtime/chat/request.ts";
import { dictPairs, makeDict } from "../../runtime/values/dict.ts";
import { isDict } from "../../runtime/values/kinds.ts";
import { fields } from "../../runtime/values/lookup.ts";

/** What the model is asked to write: a new message, or more of the last one. */
export interface Turn {
  request: Request;
  continues: boolean;
  /** The whole message, given what was generated. */
  message(generated: ReplyMessage): ReplyMessage;
}

function extended(message: Message, field: string, generated: ReplyMessage): ReplyMessage {
  const { content, reasoning_content: reasoning = "", ...rest } = generated;
  const [start, text] = [message[field], field === "content" ? content : reasoning];
  const whole = Array.isArray(start) ? [...start, { type: "text", text }] : start + text;
  // The parser takes any other field for reasoning, which the content then follows.
  return { ...rest, ...message, content: content || message.content, [field]: whole };
}

/** As in transformers' pipeline, a chat gets a generation prompt unless it ends with an assistant message. */
export function planTurn(given: Request): Turn {
  const fresh = (generated: ReplyMessage): ReplyMessage => generated;
  // The template says what is wrong with a malformed request.
  if (!isDict(given)) return { request: given, continues: false, message: fresh };

  const { messages, add_generation_prompt: prompted, continue_final_message: asked } = fields(given);
  const final = Array.isArray(messages) ? messages.at(-1) : undefined;
  const last = (isDict(final) ? Object.fromEntries(dictPairs(final)) : {}) as Message;
  const continued = asked ?? (!prompted && last.role === "assistant");
  const request = makeDict([
    ...dictPairs(given),
    ["continue_final_message", continued],
    ["add_generation_prompt", prompted ?? !continued],
  ]) as Request;
  const field = typeof continued === "string" ? continued : "content";
  return {
    request,
    continues: Boolean(continued),
    message: continued ? (generated) => extended(last, field, generated) : fresh,
  };
}
