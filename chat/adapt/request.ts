// From an adapted chat to the request that its template is given.
import type { Request } from "../../runtime/chat/request.ts";
import type { Fields } from "../../runtime/values/fields.ts";
import { hasOtherAuthors, recordSource } from "../model/authors.ts";
import { type Chat, type ChatMessage, isReasoning } from "../model/chat.ts";
import { writeMessage } from "../model/write.ts";
import type { Context } from "./changes.ts";

/** The request's own keys, but for the messages and the tools. */
export function settingsOf({ messages, documents, addsGenerationPrompt, continues }: Chat): Fields {
  const settings: Fields = {};
  if (documents.length) settings.documents = documents;
  if (addsGenerationPrompt !== undefined) settings.add_generation_prompt = addsGenerationPrompt;
  const field = continues === "reasoning" ? messages.at(-1)?.parts.find(isReasoning)?.field : undefined;
  if (continues !== undefined) settings.continue_final_message = continues === "content" || (field ?? continues);
  return settings;
}

export function writeRequest({ prober, can, changes }: Context, chat: Chat): Request {
  // A record costs as much as the rendering, and a message that is where and as the caller had it needs none.
  const isInPlace = (message: ChatMessage, index: number): boolean =>
    !changes.length &&
    message.path[0] === "messages" &&
    message.path[1] === index &&
    message.path.length === 2 &&
    !hasOtherAuthors(message);
  const messages = chat.messages.map((message, index) =>
    isInPlace(message, index) ? writeMessage(message) : recordSource(writeMessage(message), message),
  );
  const tools = chat.tools.map(({ offered }) => offered);
  // Some templates announce tools whenever there is a list, even an empty one.
  const carried = tools.length ? can.toolCarrier?.(prober, tools, messages) : undefined;
  return Object.assign({}, prober.variables, chat.variables, settingsOf(chat), carried ?? { messages });
}
