// Reads a whole reply from its ids, with the reader that generation uses.
import type { ReplyMessage } from "../../chat/reply/message.ts";
import { badRequest, type Request } from "../../runtime/chat/request.ts";
import { fieldsOf } from "../../runtime/values/fields.ts";
import type { PromptTokenizer } from "./chat-tokenizer.ts";
import { ReplyReader, readingOf } from "./reply-reader.ts";

export function parseIds(tokenizer: PromptTokenizer, ids: number[], request: Request): ReplyMessage {
  const { stopIds, vocabulary, settings } = tokenizer;
  const stop = ids.findIndex((id) => stopIds.includes(id));
  const end = stop < 0 ? ids.length : stop;
  const padId = vocabulary.idOf(settings.specialTokens.pad_token);
  const after = ids.slice(end).filter((id) => id !== padId && !stopIds.includes(id));
  if (vocabulary.decode(after, false).trim())
    badRequest(
      `ids[${end}] ends the reply, but more than padding follows it. Give one reply's ids, without the prompt.`,
    );
  // A decoder drops the space that starts a text, which a continued message needs.
  const before = fieldsOf(request).continue_final_message ? tokenizer.encodeText("a") : [];
  const reader = new ReplyReader(readingOf(tokenizer, request, { before }));
  for (const id of ids.slice(0, end)) reader.push(id);
  reader.end(ids[end]);
  return reader.message;
}
