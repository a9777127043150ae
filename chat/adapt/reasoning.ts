// An assistant's reasoning: found in its text where a client left it there, and put where the template prints it.
import {
  type ChatMessage,
  isBlank,
  isReasoning,
  isReasoningApart,
  type Part,
  speaks,
  type TextPart,
} from "../model/chat.ts";
import { mayHoldMarker } from "../probe/markers.ts";
import type { InlineReasoning } from "../probe/reasoning.ts";
import { type Context, report } from "./changes.ts";

/** A marker that has a space or a quote on both sides is spoken of, and closes nothing. */
const isMention = (text: string, start: number, end: number): boolean =>
  /^[ `'"“‘(]$/.test(text[start - 1] ?? "") && /^[ `'"”’).,]$/.test(text[end] ?? "");

/** The length of the first of `markers` that starts the text, with the whitespace around it. */
function lengthOfStart(text: string, markers: string[]): number {
  const rest = text.trimStart();
  const marker = markers.find((one) => rest.startsWith(one));
  return marker ? text.length - rest.slice(marker.length).trimStart().length : 0;
}

/** A text that holds raw reasoning, as its tags, its reasoning and its answer. Joined, they give the text again, less an end token. */
function splitInline(
  part: TextPart,
  { openers, closer, answerOpeners, endings, isOpenedByPrompt }: InlineReasoning,
): TextPart[] {
  const { text } = part;
  const end = text.indexOf(closer);
  const start = end < 0 ? 0 : lengthOfStart(text, openers);
  const hasThought = end >= 0 && (start > 0 || (isOpenedByPrompt && !isMention(text, end, end + closer.length)));
  const closed = hasThought ? end + lengthOfStart(text.slice(end), [closer]) : 0;
  const answered = closed + lengthOfStart(text.slice(closed), answerOpeners);
  if (!answered) return [];
  const thoughtEnd = hasThought ? Math.max(start, text.slice(0, end).trimEnd().length) : 0;
  const ending = endings.find((marker) => text.endsWith(marker)) ?? "";
  const cuts = [0, hasThought ? start : 0, thoughtEnd, answered, text.length - ending.length];
  return (["tag", "reasoning", "tag", "text"] as const).map((type, place) => ({
    ...part,
    type,
    text: text.slice(cuts[place], cuts[place + 1]),
    joint: place ? "" : part.joint,
  }));
}

/** The message without the tags around its reasoning, which then goes where the template looks for it. */
export function withoutReasoningTags(message: ChatMessage): ChatMessage {
  const place = message.parts.findIndex((part) => isReasoning(part) && !isReasoningApart(part));
  if (place < 0) return message;
  const thought = { ...message.parts[place], joint: undefined, fields: undefined } as TextPart;
  return { ...message, parts: message.parts.toSpliced(place - 1, 3, ...(thought.text ? [thought] : [])) };
}

/** Clients that don't read replies send them back raw. The tags stay only where the template prints them rightly. */
export function findReasoning(context: Context, message: ChatMessage): ChatMessage {
  const place = message.role === "assistant" ? message.parts.findIndex(({ type }) => type !== "reasoning") : -1;
  const part = message.parts[place];
  if (part?.type !== "text" || !mayHoldMarker(part.text)) return message;
  // A message that has its reasoning apart only speaks of the tags.
  if (message.parts.some((one) => isReasoning(one) && !isBlank(one))) return message;
  const { inlineReasoning, ownReasoningTags } = context.can;
  for (const inline of inlineReasoning) {
    const pieces = splitInline(part, inline);
    if (!pieces.length) continue;
    const split = { ...message, parts: message.parts.toSpliced(place, 1, ...pieces) };
    const isOwn = !ownReasoningTags || ownReasoningTags[1] === inline.closer;
    const hasPlace = !message.calls.length || speaks(split) || context.can.preamblePlace === "beside";
    const staysInline = hasPlace && isOwn && inline.isPrintedAlike[message.calls.length && 1];
    // An answer's header alone is the template's to print.
    if (staysInline && pieces[2].text.includes(inline.closer)) return split;
    report(context, "movedReasoning", part);
    return withoutReasoningTags(split);
  }
  return message;
}

const inField = (part: Part, field: string): Part => ({ ...part, field, fields: undefined }) as Part;

/** Where the template has no place for reasoning it goes into the usual field, and the check finds it dropped. */
export function placeReasoning(context: Context, message: ChatMessage, isContinued: boolean): ChatMessage {
  const { can } = context;
  const { parts, calls } = message;
  if (!parts.some(isReasoningApart)) return message;
  const given = parts.filter(isReasoningApart);
  const rest: Part[] = parts.filter((part) => !isReasoningApart(part));
  const field = calls.length ? can.callReasoningField : can.reasoningField;
  // Clients send the same reasoning under several names. The template's own name comes first.
  const thoughts = given
    .toSorted((a, b) => +(b.field === field) - +(a.field === field))
    .filter((part, at, all) => !part.field || all.findIndex(({ text }) => text.trim() === part.text.trim()) === at);
  const fitsContent = !isContinued && !thoughts.every(isBlank) && (!calls.length || can.preamblePlace === "beside");
  const moved = (placed: Part[]): ChatMessage => {
    report(context, "movedReasoning", thoughts[0]);
    return { ...message, parts: placed };
  };

  if (fitsContent && (!field || thoughts[0].fields) && can.printsThinkingPart) {
    if (given.every((part) => part.fields)) return message;
    const answer = rest.length || calls.length ? rest : [{ ...thoughts[0], type: "text", text: "", field: undefined }];
    return moved([...thoughts.map((part) => ({ ...part, field: undefined })), ...(answer as Part[])]);
  }
  const tags = fitsContent && can.ownReasoningTags;
  if (tags && !rest.some(({ type }) => type === "reasoning")) {
    const tag = (text: string): TextPart => ({ type: "tag", text, author: "adapt", path: thoughts[0].path, joint: "" });
    const thought: TextPart = {
      ...thoughts[0],
      text: thoughts.map(({ text }) => text.trim()).join("\n\n"),
      field: undefined,
      fields: undefined,
      joint: "",
    };
    const answer = rest.map((part, at) => (at ? part : { ...part, joint: "" }));
    return moved([tag(`${tags[0]}\n`), thought, tag(`\n${tags[1]}\n\n`), ...answer]);
  }
  const own = field ?? thoughts[0].field ?? "reasoning_content";
  // Such a template prints the text beside a call as reasoning, so both go there.
  if (field && calls.length && speaks(message) && !can.takesReasoningWithPreamble)
    return moved(
      [...thoughts, ...rest].map((part) => (part.type === "text" || isReasoning(part) ? inField(part, own) : part)),
    );
  if (thoughts.every((part) => part.field === own)) return { ...message, parts: [...thoughts, ...rest] };
  return moved([...thoughts.map((part) => inField(part, own)), ...rest]);
}
