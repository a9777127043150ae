// Who wrote each piece of a message's text. A message's role says so, until `adapt` joins the texts of several authors
// or adds tags of its own. So `adapt` records, beside each message that it returns, the typed one that it was written
// from. The token guard reads that record, and knows nothing else of `adapt`.
import type { Message } from "../../runtime/chat/request.ts";
import { viewOf } from "../../runtime/values/fields.ts";
import type { Path } from "../../runtime/values/origin.ts";
import { type ChatMessage, isInContent, isText, type Part, type TextPart } from "./chat.ts";
import { authorOf } from "./roles.ts";

const sources = new WeakMap<object, ChatMessage>();

export function recordSource(written: Message, source: ChatMessage): Message {
  sources.set(written, source);
  return written;
}

/** Undefined for a message that `adapt` didn't return or didn't move, and for a copy of one. */
export const sourceOf = (written: unknown): ChatMessage | undefined => sources.get(written as object);

/** Whether some of the content is not by the author that the role stands for. */
export function hasOtherAuthors({ role, parts }: ChatMessage): boolean {
  for (const part of parts) if (isText(part) && part.author !== authorOf(role)) return true;
  return false;
}

/** Where a piece stands in a text. */
export interface Placement {
  start: number;
  end: number;
  piece: TextPart;
}

/** The pieces in each part of the content, where a string is one part. Undefined if the message was changed since. */
export function placePieces(written: unknown, { parts, roleName }: ChatMessage): Placement[][] | undefined {
  const { role, content } = viewOf(written);
  if (role !== roleName) return undefined;
  const pieces = parts.filter(isText).filter((part) => isInContent(part) && part.text.trim());
  const nonSpace = /\S/g;
  const placed: Placement[][] = [];
  let next = 0;
  for (const part of Array.isArray(content) ? content : [content]) {
    const text = typeof part === "string" ? part : (viewOf(part).text ?? viewOf(part).thinking);
    const placements: Placement[] = [];
    placed.push(placements);
    if (typeof text !== "string") continue;
    for (nonSpace.lastIndex = 0; nonSpace.test(text); next++) {
      const start = nonSpace.lastIndex - 1;
      const wanted = pieces[next]?.text.trim();
      if (wanted === undefined || !text.startsWith(wanted, start)) return undefined;
      nonSpace.lastIndex = start + wanted.length;
      placements.push({ start, end: nonSpace.lastIndex, piece: pieces[next] });
    }
  }
  return next === pieces.length ? placed : undefined;
}

/** The parts of the content of a message that `adapt` returned, so that adapting it again forgets no author. */
export function recordedParts(written: unknown): Part[] | undefined {
  const source = sourceOf(written);
  if (!source || !hasOtherAuthors(source)) return undefined;
  if (placePieces(written, source)) return source.parts.filter(isInContent);
  const { content } = viewOf(written);
  // A text that was changed after `adapt` joined it may be anyone's.
  return typeof content === "string" ? [{ type: "text", text: content, author: "data", path: source.path }] : undefined;
}

/** The caller's path for the field at `steps` in the message that was written from this one. */
export function callerPath({ parts, calls, path }: ChatMessage, [field, ...steps]: Path): Path {
  const [place] = steps as number[];
  if (field === "tool_calls" && calls[place]) return [...calls[place].path, ...steps.slice(1)];
  const inField = parts.filter((part) => ((part as TextPart).field ?? "content") === field);
  const part = inField[place] ?? inField[0];
  if (!part) return [...path, field, ...steps];
  if (part.type === "data") return [...part.path, ...steps];
  return part.fields ? [...part.path, ...steps.slice(1)] : part.path;
}
