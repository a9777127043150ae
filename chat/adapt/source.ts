// Messages are split, joined and added to, so an error finds its field by a second pass in which each carries its place.
import type { Message } from "../../runtime/chat/request.ts";

export const SOURCE: unique symbol = Symbol();

/** Which of the request's messages this came from, in that second pass. */
export const sourceOf = (message: Message): number | undefined => Reflect.get(message, SOURCE);

/** The end of an error's sentence. It is empty for a message that `adapt` made. */
export function fieldNote(message: Message, field: string): string {
  const source = sourceOf(message);
  return source === undefined ? "" : ` (messages[${source}]${field})`;
}
