// Which message of the caller's request each token came from.
import type { Adapted } from "../../chat/adapt/adapt.ts";
import { type ChatMessage, isInstruction, isText } from "../../chat/model/chat.ts";
import type { Trace } from "../../chat/trace/trace.ts";
import type { Range } from "../../chat/trace/tracer.ts";
import type { Path } from "../../runtime/values/origin.ts";
import type { Layout } from "./encoder.ts";
import { labelTokens } from "./mask.ts";

const NO_MESSAGES = ["system", "tools", "documents"];

const indexIn = ([list, index]: Path): number =>
  typeof index === "number" && !NO_MESSAGES.includes(list as string) ? index : -1;

const textsOf = ({ parts }: ChatMessage): { text: string; index: number }[] =>
  parts
    .filter(isText)
    .filter(({ type, author, text }) => type !== "tag" && author !== "adapt" && text.trim())
    .map(({ text, path }) => ({ text: text.trim(), index: indexIn(path) }));

/** A system message that `adapt` made, to describe the tools, is none of the caller's. */
function callerOf(message: ChatMessage): number {
  const index = indexIn(message.path);
  const isMade = isInstruction(message) && message.parts.some((part) => isText(part) && part.text.trim());
  return isMade && textsOf(message).every((text) => text.index < 0) ? -1 : index;
}

/** Turns the indices of an adapted request into the caller's. In a merged message, each text keeps its own. */
export function callersOwners(owners: Int32Array, { text, spans }: Trace, { request, chat }: Adapted): Int32Array {
  const added = request.messages.length - chat.messages.length;
  const callers = chat.messages.map(callerOf);
  const mapped = owners.map((index) => callers[index - added] ?? -1);
  const starts = new Map<unknown, number>();
  for (const { path, start } of spans.toReversed())
    if (path[0] === "messages" && path[2] !== "role") starts.set(path[1], start);
  for (const [place, message] of chat.messages.entries()) {
    const texts = textsOf(message);
    if (texts.every(({ index }) => index === callers[place])) continue;
    let from = starts.get(place + added) ?? text.length;
    for (const part of texts) {
      const start = text.indexOf(part.text, from);
      if (start < 0 || owners[start] !== place + added) continue;
      from = start + part.text.length;
      mapped.fill(part.index, start, from);
    }
  }
  return mapped;
}

/** `owners` has the message of each character. A token that spans two messages counts for the later. */
export function messageIndicesOf(layout: Layout, owners: Int32Array): number[] {
  const ranges: Range[] = [];
  for (let start = 0, end = 1; start < owners.length; end++) {
    if (owners[end] === owners[start]) continue;
    if (owners[start] >= 0) ranges.push([start, end]);
    start = end;
  }
  return labelTokens(layout, ranges, -1, ([start]) => owners[start]);
}
