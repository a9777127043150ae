// `continue_final_message`, by transformers' method: render with a tag after the text, then cut at the tag.
import { spend } from "../limits.ts";
import { rstrip, strip } from "../methods/split.ts";
import { getHashed, withValue } from "../values/dict.ts";
import { type Dict, isDict, isString, type Str } from "../values/kinds.ts";
import { cut, glue, readString } from "../values/text.ts";
import { badRequest } from "./request.ts";

const TAG = "CONTINUE_FINAL_MESSAGE_TAG";

/** Renders so that the prompt ends where the last message's `field` does. */
export function renderPrefill(
  messages: unknown[],
  field: string,
  source: string,
  render: (messages: unknown[]) => Str,
): Str {
  const refuse = (reason: string): never => badRequest(`continue_final_message: ${reason}`);
  const last = messages.at(-1) as Dict;
  const content = isDict(last) ? getHashed(last, field) : undefined;
  const partText = (part: unknown): unknown => (isDict(part) ? getHashed(part, "text") : undefined);
  const partIndex = Array.isArray(content) ? content.findLastIndex((part) => partText(part) !== undefined) : -1;
  const parts = content as Dict[];
  const text = partIndex < 0 ? content : partText(parts[partIndex]);
  if (!isString(text)) return refuse(`the last message has no text in "${field}"`);
  if (!source.includes(field)) refuse(`the template never reads "${field}"`);

  const tagged = glue(text, TAG + " ");
  const value = partIndex < 0 ? tagged : parts.with(partIndex, withValue(parts[partIndex], "text", tagged));
  const prompt = render(messages.with(-1, withValue(last, field, value)));
  const printed = readString(prompt);
  const end = printed.lastIndexOf(TAG);
  const kept = rstrip(cut(prompt, 0, end), null);
  const wanted = readString(strip(text, null));
  const isInPlace = readString(kept).endsWith(wanted);
  // Elsewhere it takes the engine's search, at its worst. A linear one would weigh on every compiled module.
  if (!isInPlace) spend(printed.length * (wanted.length >> 6));
  if (end < 0 || !(isInPlace || printed.includes(wanted))) refuse("the template drops or changes the last message");
  // A template that trimmed the tag's space would have trimmed the text's too.
  return printed[end + TAG.length] === " " ? cut(prompt, 0, end) : kept;
}
