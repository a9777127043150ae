// Chats of one structure have their turns in the same places. So the turns are found once, in an outline: a chat of that
// structure with a word in place of each text. Nothing of the caller's text is in it, so it may be remembered.

import type { Message, Request } from "../../runtime/chat/request.ts";
import { isDict } from "../../runtime/values/kinds.ts";
import type { ChatView } from "./chat-view.ts";
import type { Run } from "./span.ts";
import type { Range } from "./tracer.ts";

/** Longer chats seldom share a structure. */
const MOST_MESSAGES = 64;
const LONGEST_SETTING = 32;
/** Some templates insist on nine letters and digits for a call's id. */
const WORD = "Sample123";
const TOOL = {
  type: "function",
  function: {
    name: WORD,
    description: WORD,
    parameters: { type: "object", properties: { [WORD]: { type: "string", description: WORD } }, required: [WORD] },
  },
};
/** What closes the outline's arguments, where a real call may have numbers and more brackets. */
const CLOSERS = /^["')}\]\s]*/;

type Plain = Record<string, unknown>;

const isPlain = (value: unknown): value is Plain => isDict(value) && !(value instanceof Map);
const isSetting = (value: unknown): boolean =>
  value == null || typeof value === "boolean" || (typeof value === "string" && value.length <= LONGEST_SETTING);

/** A key for the structure of a message or of a value in it. Undefined for a kind of value that no outline has. */
function structureOf(value: unknown, field: string, depth: number): string | undefined {
  if (field === "role" || field === "type") return isSetting(value) ? JSON.stringify(value) : undefined;
  if (typeof value === "string") return !value ? "e" : value.trim() ? "s" : undefined;
  if (value == null) return value === null ? "n" : "u";
  if (field === "arguments") return isDict(value) ? "a" : undefined;
  if (depth > 3) return undefined;
  const isList = Array.isArray(value);
  if (!isList && !isPlain(value)) return undefined;
  let key = isList ? "[" : "{";
  for (const name of Object.keys(value)) {
    const inner = name.length <= LONGEST_SETTING && structureOf((value as Plain)[name], name, depth + 1);
    if (!inner) return undefined;
    key += `${name.length}:${name}${inner}`;
  }
  return `${key}}`;
}

/** Most messages are one text of the user's or the assistant's, and a short key is quicker to make and to look up. */
function plainStructureOf(message: unknown): string | undefined {
  if (!isPlain(message)) return undefined;
  const [first, second, third] = Object.keys(message);
  const { role, content } = message;
  if (first !== "role" || second !== "content" || third !== undefined) return undefined;
  if (typeof content !== "string" || !content.trim()) return undefined;
  return role === "user" ? "U" : role === "assistant" ? "A" : undefined;
}

/** Requests with one key have one outline. Undefined for a request that has none. */
export function outlineKey(request: Request): string | undefined {
  if (!isPlain(request) || !Array.isArray(request.messages) || request.messages.length > MOST_MESSAGES)
    return undefined;
  let key = "";
  for (const name of Object.keys(request)) {
    const value = request[name];
    if (name === "messages") continue;
    if (name === "tools" && Array.isArray(value)) key += value.length ? "T" : "t";
    else if (isSetting(value)) key += `${name.length}:${name}${JSON.stringify(value)}`;
    else return undefined;
  }
  for (const message of request.messages) {
    const structure = plainStructureOf(message) ?? structureOf(message, "", 0);
    if (!structure) return undefined;
    key += structure;
  }
  return key;
}

function outlined(value: unknown, field: string): unknown {
  if (field === "role" || field === "type" || !value) return value;
  if (field === "arguments") return typeof value === "string" ? `{"${WORD}": "${WORD}"}` : { [WORD]: WORD };
  if (typeof value === "string") return WORD;
  if (Array.isArray(value)) return value.map((item) => outlined(item, ""));
  return Object.fromEntries(Object.entries(value).map(([name, item]) => [name, outlined(item, name)]));
}

/** Takes a request that has a key. */
export function outlineOf(request: Request): Request {
  const messages = outlined(request.messages, "") as Request["messages"];
  return { ...request, messages, ...(Array.isArray(request.tools) && request.tools.length > 0 && { tools: [TOOL] }) };
}

/** A turn's start or end, in the template's own text between the data of two messages. */
interface Mark {
  /** The index of the message after that text, which is the number of messages at the end of the chat. */
  next: number;
  /** The text, or if `isWhole` is false, its end. */
  gap: string;
  isWhole: boolean;
  /** How far before the end of the text it is. */
  back: number;
}

export type Marks = [start: Mark, end: Mark][];

/** The text before each message's data, and after the last. Undefined unless all are printed, one after another. */
function gapsOf(view: ChatView, count: number): Range[] | undefined {
  const gaps: Range[] = [];
  let start = 0;
  for (let index = 0; index < count; index++) {
    const runs = view.runsOf(index);
    if (!runs.length || runs[0].start < start) return undefined;
    gaps.push([start, runs[0].start]);
    start = runs[runs.length - 1].end;
  }
  gaps.push([start, view.text.length]);
  return gaps;
}

/** The ranges of an outline's rendering, in a form that carries over. Undefined if one starts or ends within a message. */
export function marksOf({ messages }: Request, view: ChatView, ranges: Range[]): Marks | undefined {
  const gaps = gapsOf(view, messages.length) ?? [];
  function markAt(offset: number): Mark | undefined {
    const next = gaps.findIndex(([start, end]) => start <= offset && offset <= end);
    if (next < 0) return undefined;
    const [start, end] = gaps[next];
    const whole = view.text.slice(start, end);
    const rest = messages[next - 1]?.tool_calls?.length ? whole.replace(CLOSERS, "") : whole;
    const isWhole = rest === whole || rest.length <= end - offset;
    return { next, gap: isWhole ? whole : rest, isWhole, back: end - offset };
  }
  const marks = ranges.map((range) => range.map(markAt));
  return marks.flat().every(Boolean) ? (marks as Marks) : undefined;
}

/** A template that leaves out some of a text has read something in it, which the outline's word doesn't have. */
function isCut({ content }: Message, runs: Run[]): boolean {
  if (typeof content !== "string") return false;
  let printed = 0;
  for (const { start, end, origin } of runs) if (origin.key === "content") printed += end - start;
  return printed < content.length && printed < content.trim().length;
}

/** The ranges in a real chat, if the template's text around each start and end is what it was in the outline. */
export function rangesAt(marks: Marks, view: ChatView, { messages }: Request): Range[] | undefined {
  const gaps = gapsOf(view, messages.length);
  if (!gaps || messages.some((message, index) => isCut(message, view.runsOf(index)))) return undefined;
  const offsetOf = ({ next, gap, isWhole, back }: Mark): number => {
    const [start, end] = gaps[next];
    const fits = isWhole ? end - start === gap.length : end - start >= gap.length;
    return fits && view.text.endsWith(gap, end) ? end - back : -1;
  };
  const ranges = marks.map(([start, end]): Range => [offsetOf(start), offsetOf(end)]);
  return ranges.every(([start, end]) => start >= 0 && end >= 0) ? ranges : undefined;
}
