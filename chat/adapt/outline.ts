// What a template does with a chat's structure. It is learnt by rendering the same turns with a numbered word in place
// of each text and call. None of the caller's text is in that rendering, so none can be mistaken for such a word.
import { unlessRefused } from "../../runtime/attempt.ts";
import { shortId } from "../model/calls.ts";
import {
  type Call,
  type Chat,
  type ChatMessage,
  isBlank,
  isInstruction,
  isText,
  type Part,
  type TextPart,
} from "../model/chat.ts";
import { writeMessage } from "../model/write.ts";
import { PROBE_TIME } from "../probe/budget.ts";
import { chatRequest } from "../probe/tools.ts";
import { NAMES, SAMPLE } from "../probe/words.ts";
import type { Context } from "./changes.ts";
import { settingsOf } from "./request.ts";

/** Something of the caller's that the prompt must hold. */
export interface Item {
  message: ChatMessage;
  piece: Part | Call;
}

/** The numbers are places in the list of a chat's items. */
export interface Outline {
  /** The items that are printed, in the order of the prompt. */
  order: number[];
  faults: [item: number, fault: "drops" | "moves" | "repeated" | "encodedTwice"][];
  printsTools: boolean;
}

/** Letters and digits survive trimming, escaping and changes of case. A quote after a key shows how it is encoded. */
const WORD = /zq(\d+)(z|k\\")/gi;

const isItem = (part: Part): boolean => part.type !== "tag" && part.type !== "media" && !isBlank(part);

export function itemsOf(messages: readonly ChatMessage[]): Item[] {
  const items: Item[] = [];
  for (const message of messages) {
    for (const piece of message.parts) if (isItem(piece)) items.push({ message, piece });
    for (const piece of message.calls) items.push({ message, piece });
  }
  return items;
}

/** A key for the chat's structure: all that `standIn` keeps of it. */
function keyOf({ messages, documents, addsGenerationPrompt, continues }: Chat): string {
  let key = `outline ${addsGenerationPrompt} ${continues} ${documents.length > 0}`;
  for (const { roleName, form, parts, calls, result } of messages) {
    // Most messages are one text of the user's or the assistant's, and a short key is quicker to look up.
    const [first] = parts as TextPart[];
    const isPlain =
      form === "string" &&
      parts.length === 1 &&
      !calls.length &&
      first.type === "text" &&
      !first.field &&
      isItem(first);
    if (isPlain && (roleName === "user" || roleName === "assistant")) {
      key += roleName === "user" ? "\t" : "\r";
      continue;
    }
    key += `\n${roleName.length}${roleName}${form}`;
    for (const part of parts) {
      key += ` ${part.type}`;
      if (!isText(part)) key += part.type === "data" && Array.isArray(part.value);
      else if (part.field || part.joint !== undefined) key += `(${part.field},${part.joint})`;
      if (isText(part) && !isItem(part)) key += `${part.text.length}:${part.text}`;
    }
    for (const call of calls) key += ` call${call.number}${call.asText}`;
    if (result) key += ` result${result.call?.number}${!!result.id}${!!result.name}`;
  }
  return key;
}

function standIn(context: Context, messages: readonly ChatMessage[]): ChatMessage[] {
  let count = 0;
  const [name] = NAMES;
  const idOf = (number = -1): string =>
    context.can.callForm?.namedById ? `functions.${name}:${number}` : shortId(`${number}`);
  const partFor = (part: Part): Part => {
    const { path } = part;
    if (part.type === "media") return { type: "tag", text: SAMPLE, author: "adapt", path };
    if (isText(part)) {
      const { type, author, joint, field } = part;
      return { type, text: isItem(part) ? `zq${count++}z` : part.text, author, path, joint, field };
    }
    const value = { [SAMPLE]: `zq${count++}z` };
    return { ...part, value: Array.isArray(part.value) ? [value] : value };
  };
  return messages.map(({ role, roleName, form, path, rolePath, parts, calls, result }) => ({
    role,
    roleName,
    form,
    path,
    rolePath,
    weight: 1,
    fields: {},
    parts: parts.map(partFor),
    calls: calls.map(({ number, asText, path }) => {
      // An object with a key of its own would cost the engine a new shape.
      const values = new Map([[`zq${count}k`, `zq${count++}z`]]);
      return { number, id: idOf(number), name, arguments: values, asText, path };
    }),
    result: result && { id: result.id && idOf(result.call?.number), name: result.name && name },
  }));
}

function learnOutline(context: Context, chat: Chat): Outline | undefined {
  const { prober } = context;
  const documents = chat.documents.length ? [{ doc_id: 0, title: SAMPLE, text: SAMPLE }] : [];
  const request = {
    ...prober.variables,
    ...settingsOf({ ...chat, documents }),
    ...chatRequest(prober, standIn(context, chat.messages).map(writeMessage)),
  };
  const text = unlessRefused(() => prober.template.apply(request, { now: PROBE_TIME }));
  if (text === undefined) return undefined;

  const items = itemsOf(chat.messages);
  const places = items.map((): number[] => []);
  const faults: Outline["faults"] = [];
  for (const { 1: number, 2: end, index } of text.matchAll(WORD)) {
    if (end.length > 1) faults.push([+number, "encodedTwice"]);
    else places[+number]?.push(index);
  }
  /** Where the items of the messages before this one end, and where those of this one do. */
  let [floor, top] = [-1, -1];
  const starts = items.map(({ message }, item) => {
    if (message !== items[item - 1]?.message) floor = top;
    // Templates move instructions about.
    const start = isInstruction(message) ? places[item][0] : places[item].find((place) => place > floor);
    if (start === undefined) faults.push([item, places[item].length ? "moves" : "drops"]);
    else if (!isInstruction(message)) top = Math.max(top, start);
    if (places[item].length > 1) faults.push([item, "repeated"]);
    return start as number;
  });
  const order = [...starts.keys()].filter((item) => starts[item] >= 0).sort((a, b) => starts[a] - starts[b]);
  // The stand-ins call only the first of the sample tools.
  return { order, faults, printsTools: text.includes(NAMES[1]) };
}

/** Undefined if the template refuses a chat of this structure. The answer depends on nothing else, so it is remembered. */
export function outlineOf(context: Context, chat: Chat): Outline | undefined {
  return context.prober.remember(keyOf(chat), () => learnOutline(context, chat));
}
