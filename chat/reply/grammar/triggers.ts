// Where free text becomes a call.
import { markersIn } from "../../probe/markers.ts";
import { STAND_IN } from "../format/stand-ins.ts";
import { type Calls, literal, literalsIn, literalText, type ReplyFormat, type Sequence } from "../format/tree.ts";
import { headOf, isField, type Tool } from "./calls.ts";

/** Text that opens a call wherever it stands. */
export interface Trigger {
  text: string;
  /** What may stand between it and `head`, which is what is left of the first call. */
  openers: Sequence[];
  head: Sequence;
}

const STAND_IN_OR_TEXT = new RegExp(`${STAND_IN.start}[^${STAND_IN.end}]*${STAND_IN.end}|[^${STAND_IN.start}]+`, "g");

const markersOf = (parts: Sequence): string[] =>
  literalsIn(parts)
    .flatMap((text) => text.match(STAND_IN_OR_TEXT) ?? [])
    .flatMap((piece) => (piece.startsWith(STAND_IN.start) ? piece : markersIn(piece)));

/** What follows the first `text`, if the sequence has it. */
function after(parts: Sequence, text: string): Sequence | undefined {
  const place = parts.findIndex((part) => part.kind === "literal" && part.text.includes(text));
  const whole = literalText(parts.slice(place, place + 1));
  return place < 0 ? undefined : [literal(whole.slice(whole.indexOf(text) + text.length)), ...parts.slice(place + 1)];
}

/** The first marker that only calls have, or else the words that open them. None if they open with no word. */
export function triggerOf(format: ReplyFormat, calls: Calls): Trigger | undefined {
  const { afterPrompt, own, afterReasoning = [] } = calls.open;
  const openers = [own, afterPrompt, afterReasoning, ...calls.afterText.options];
  const head = headOf(calls);
  const beforeName = head.slice(
    0,
    Math.max(
      0,
      head.findLastIndex((part) => isField(part, "name")),
    ),
  );
  const elsewhere = literalsIn([format.text, format.reasoning]).join(" ");
  const isOwn = (marker: string): boolean => !elsewhere.includes(marker);
  const words = [own, afterPrompt].map((opener) => literalText(opener).trim()).find((one) => /\p{L}/u.test(one));
  const inOpener = [own, afterPrompt].flatMap(markersOf).find(isOwn);
  const inHead = markersOf(beforeName).find(
    (marker) => isOwn(marker) && !after(head, marker)?.every((part) => !isField(part, "name")),
  );
  // In "to=NAME", the words are those of any header, and only a later marker tells a call.
  const text = inOpener ?? (words && isOwn(words) ? words : inHead);
  if (text === undefined) return undefined;
  if (text === inHead) return { text, openers: [[]], head: after(head, text) ?? head };
  return { text, openers: openers.map((opener) => after(opener, text)).filter((rest) => rest !== undefined), head };
}

/** For calls with no trigger: how a reply starts that is one. A bare bracket says so only with a tool's name. */
export function startsOf(calls: Calls, tools: readonly Tool[]): string[] {
  const parts = [...calls.open.own, ...headOf(calls), ...(calls.run.item.parameters?.lead ?? [])];
  const place = parts.findIndex((part) => part.kind !== "literal");
  const lead = literalText(parts.slice(0, place)).trimStart();
  if (/\p{L}/u.test(lead) || !isField(parts[place], "name")) return [lead];
  return tools.map(({ name }) => lead + name + literalText(parts.slice(place)).slice(0, 1));
}
