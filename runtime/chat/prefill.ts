// `continue_final_message`, by transformers' method: render with a tag after the text, then cut at the tag.
import { spend } from "../limits.ts";
import { rstrip, strip } from "../methods/split.ts";
import { isTextIn } from "../values/compare.ts";
import { getHashed, withValue } from "../values/dict.ts";
import { type Dict, isString, type Str } from "../values/kinds.ts";
import { fields } from "../values/lookup.ts";
import { cut, glue, readString, unwrapRich } from "../values/text.ts";
import { REASONING_NAMES } from "./messages.ts";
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
  const content = getHashed(last, field);
  const partIndex = Array.isArray(content) ? content.findLastIndex((part) => isTextIn("text", part)) : -1;
  const parts = content as Dict[];
  const text = partIndex < 0 ? content : fields(parts[partIndex]).text;
  if (!isString(text)) return refuse(`the last message has no text in "${field}"`);
  // The template may read reasoning under any name that holds the same.
  const names = REASONING_NAMES.includes(field)
    ? REASONING_NAMES.filter((name) => unwrapRich(getHashed(last, name)) === unwrapRich(content))
    : [field];
  if (!names.some((name) => source.includes(name))) refuse(`the template never reads "${field}"`);

  let tagged = last;
  for (const name of names) {
    // Each name keeps its own text, which under `trace` knows its own origin.
    const value = glue((partIndex < 0 ? getHashed(last, name) : text) as Str, TAG + " ");
    tagged = withValue(
      tagged,
      name,
      partIndex < 0 ? value : parts.with(partIndex, withValue(parts[partIndex], "text", value)),
    );
  }
  const prompt = render(messages.with(-1, tagged));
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
