// What lets a chat be verified with no second rendering.

import QuickLRU from "quick-lru";
import type { Message, Request } from "../../runtime/chat/request.ts";
import { isDict } from "../../runtime/values/kinds.ts";
import { type Prober, viewOf } from "../probe/prober.ts";
import { reasoningKey } from "./reasoning.ts";

/** Each key is looked for from the start of its call, so very many would take long. */
const MOST_KEYS = 64;

/** A short shape is quicker to look up. */
const ROLES = new Map(["system", "user", "assistant", "tool"].map((role) => [role, role[0].toUpperCase()]));

/** For each shape of chat that the template prints rightly, the messages whose reasoning it drops. */
export const knownShapes = (): QuickLRU<string, number[]> => new QuickLRU({ maxSize: 1000 });

/** Templates tell texts apart by whether they are blank or start with a tag, and other values by their type. */
function kindOf(value: unknown): string {
  if (typeof value === "string") return value.trim() ? (value[0] === "<" ? "<" : "s") : "b";
  return Array.isArray(value) ? "l" : value ? (typeof value)[0] : `${value}`;
}

function kindsIn(value: unknown): string {
  if (!Array.isArray(value) && !isDict(value)) return kindOf(value);
  let kinds = kindOf(value);
  for (const item of Array.isArray(value) ? value : Object.values(viewOf(value))) kinds += kindsIn(item);
  return `${kinds})`;
}

/** All of a chat but its words. */
export function shapeOf(prober: Prober, request: Request): string {
  let shape = `${request.add_generation_prompt} ${request.continue_final_message} ${request.documents?.length}`;
  for (const message of request.messages) {
    const { role, content, tool_calls } = message;
    const key = reasoningKey(prober, message);
    shape += ROLES.get(role) ?? `\n${role}\n`;
    shape += kindOf(content);
    if (key) shape += key + kindOf(message[key]);
    if (Array.isArray(content)) for (const part of content) shape += `,${part.type}${kindOf(part.text ?? part)}`;
    if (tool_calls) for (const call of tool_calls) shape += `(${kindsIn(call.function.arguments)}`;
  }
  return shape;
}

/** Whether the prompt holds the texts, the calls and all but the `dropped` reasoning, each kind in its order. */
export function showsVerbatim(prober: Prober, { messages }: Request, prompt: string, dropped: number[]): boolean {
  /** Where the next of each kind is looked for. Templates move instructions about. */
  const places = [0, 0, 0, 0];
  const [INSTRUCTION, TEXT, REASONING, CALL] = [0, 1, 2, 3];
  const findsAsIs = (kind: number, wanted: string): boolean => {
    // A search for a long text first builds tables, which takes longer than the whole rendering.
    let at = prompt.indexOf(wanted.slice(0, 6), places[kind]);
    if (at >= 0 && prompt.slice(at, at + wanted.length) !== wanted) at = prompt.indexOf(wanted, at);
    if (at >= 0) places[kind] = at + wanted.length;
    return at >= 0;
  };
  // Some templates print a result as a JSON string.
  const finds = (kind: number, text: unknown, isResult = false): boolean =>
    typeof text !== "string" || findsAsIs(kind, text.trim()) || (isResult && findsAsIs(kind, JSON.stringify(text)));
  const findsCall = ({ function: { name, arguments: values } }: Message): boolean => {
    const from = places[CALL];
    const wanted = typeof values === "string" ? [values] : Object.keys(viewOf(values));
    return wanted.length < MOST_KEYS && finds(CALL, name) && wanted.every((text) => prompt.includes(text, from));
  };
  let droppedSoFar = 0;
  return messages.every((message, index) => {
    const { role, content, tool_calls } = message;
    const kind = role === "system" || role === "developer" ? INSTRUCTION : TEXT;
    const isDropped = dropped[droppedSoFar] === index;
    if (isDropped) droppedSoFar++;
    const key = isDropped ? undefined : reasoningKey(prober, message);
    const findsPart = (part: Message): boolean =>
      !(part instanceof Map) && finds(kind, part.text ?? part) && (isDropped || finds(REASONING, part.thinking));
    return (
      (!key || finds(REASONING, message[key])) &&
      (Array.isArray(content)
        ? content.every(findsPart)
        : finds(kind, content, role !== "user" && role !== "assistant")) &&
      (!tool_calls || tool_calls.every(findsCall))
    );
  });
}
