// Repairs for ordinary histories that a template refuses or cuts. None is tried until the chat has failed as it stands.
import { stringifyJson } from "../../runtime/json/dump.ts";
import { dictPairs, makeDict } from "../../runtime/values/dict.ts";
import {
  type Call,
  type ChatMessage,
  isBlank,
  isInstruction,
  isReasoning,
  messageFrom,
  type Part,
  speaks,
  type TextPart,
} from "../model/chat.ts";
import { markersIn } from "../probe/markers.ts";
import { emptyResult, splitPreamble } from "./calls.ts";
import { type Change, type Context, report } from "./changes.ts";
import { stopGrowing } from "./content.ts";
import { defuse, resultsAsText, roundsAsText } from "./emulate.ts";
import { withoutReasoningTags } from "./reasoning.ts";

/** Gives back the very same messages where it has nothing to do. `filler` is the text of what it adds. */
type Mend = (context: Context, messages: ChatMessage[], filler: string) => ChatMessage[];

/** The second is for templates that refuse an empty message. */
const FILLERS = ["", "..."];

const MOST_MESSAGES_TRIED = 50_000;
const LEAST_CANDIDATES = 32;

const fillerPart = (text: string, { path }: ChatMessage): Part => ({ type: "tag", text, author: "adapt", path });

/** A message that nobody wrote, so it is never trained. */
function invented(context: Context, role: string, filler: string, beside: ChatMessage): ChatMessage {
  report(context, role === "user" ? "addedQuestion" : "addedAnswer", beside);
  return { ...messageFrom(beside, role, [fillerPart(filler, beside)]), weight: role === "user" ? 1 : 0 };
}

/** Puts a message of `role` before each one for which `isGap` holds. */
function between(role: string, isGap: (before: ChatMessage, after: ChatMessage) => boolean): Mend {
  return (context, messages, filler) =>
    messages.flatMap((message, at) =>
      at && isGap(messages[at - 1], message) ? [invented(context, role, filler, message), message] : message,
    );
}

const openingTurn: Mend = (context, messages, filler) => {
  const found = messages.findIndex((message) => !isInstruction(message));
  if (messages[found]?.role === "user" || !messages.length) return messages;
  const question = invented(context, "user", filler, messages.at(found) as ChatMessage);
  return messages.toSpliced(found < 0 ? messages.length : found, 0, question);
};

/** `atEnd` gives what follows a run of results, from the calls that it didn't answer and the results that answer none. */
function overRounds(
  messages: ChatMessage[],
  atEnd: (caller: ChatMessage, open: Call[], orphans: ChatMessage[]) => ChatMessage[],
): ChatMessage[] {
  let [caller] = messages;
  let open = new Map<number | undefined, Call>();
  let orphans: ChatMessage[] = [];
  const mended = messages.flatMap((message) => {
    if (message.result) return open.delete(message.result.call?.number) ? message : orphans.push(message) ? [] : [];
    const ending = atEnd(caller, [...open.values()], orphans);
    [caller, open, orphans] = [message, new Map(message.calls.map((call) => [call.number, call])), []];
    return [...ending, message];
  });
  // Calls that end the chat are still to be answered.
  return [...mended, ...atEnd(caller, [], orphans)];
}

const missingResults: Mend = (context, messages, filler) =>
  overRounds(messages, (caller, open, orphans) => [
    ...open.map((call) => emptyResult(context, caller, call, filler)),
    ...orphans,
  ]);

const orphanResults: Mend = (context, messages) =>
  overRounds(messages, (_caller, _open, orphans) => {
    for (const orphan of orphans) report(context, "orphanResult", orphan);
    return orphans.length ? [resultsAsText(orphans)] : [];
  });

const emptyTurns: Mend = (context, messages, filler) =>
  messages.flatMap((message) => {
    if (message.calls.length || !message.parts.every(isBlank) || !(filler || isInstruction(message))) return message;
    report(context, "emptyMessage", message);
    const weight = message.role === "assistant" ? 0 : message.weight;
    return isInstruction(message) ? [] : { ...message, parts: [fillerPart(filler, message)], weight };
  });

/** For templates in which the assistant may speak or call, but only one of the two, before the user speaks again. */
const preambles: Mend = (context, messages, filler) =>
  messages.flatMap((message) => {
    if (!message.calls.length || !speaks(message)) return message;
    const [text, calls] = splitPreamble(context, message, true);
    return [text, invented(context, "user", filler, message), calls];
  });

/** Many templates look for reasoning in an answer's text, and cut it at a marker, only if they are given none apart. */
const reasoningApart: Mend = (context, messages) =>
  messages.map((given) => {
    const isCut = (part: Part): boolean => part.type === "text" && markersIn(part.text).length > 0;
    if (given.role !== "assistant" || !given.parts.some(isCut) || !context.can.reasoningField) return given;
    const message = withoutReasoningTags(given);
    if (message.parts.some(isReasoning)) return message;
    const empty: TextPart = { type: "reasoning", text: "", author: "adapt", path: message.path };
    return { ...message, parts: [empty, ...message.parts] };
  });

/** A template that reads each part by itself sees no marker that is spread over two. */
const markersOverParts: Mend = ({ can }, messages) =>
  messages.map((message) => {
    if (message.role !== "assistant" || !can.assistantForms.joinsParts) return message;
    const parts = message.parts.flatMap((part): Part[] => {
      const texts = part.type === "text" ? part.text.split(/(?<=[<[◁])(?=[^\s<>[\]]{1,64}[>\]▷])/) : [];
      return texts.length > 1 ? texts.map((text) => ({ ...(part as TextPart), text, joint: undefined })) : [part];
    });
    return parts.length > message.parts.length ? { ...message, parts, form: "parts" } : message;
  });

/** For templates that leave out some of a call's values: those for which `isLost` holds become their JSON. */
function valuesAsText(isLost: (json: string) => boolean): Mend {
  return (context, messages) =>
    messages.map((message) => {
      const calls = message.calls.map((call) => {
        const pairs = call.arguments && !call.asText ? dictPairs(call.arguments) : [];
        const texts = pairs.map(([key, value]) => {
          const json = typeof value === "string" ? "" : stringifyJson(value, false);
          return [key, json && isLost(json) ? json : value];
        });
        if (texts.every(([, value], at) => value === pairs[at][1])) return call;
        report(context, "arguments", call);
        return { ...call, arguments: makeDict(texts) };
      });
      return calls.some((call, at) => call !== message.calls[at]) ? { ...message, calls } : message;
    });
}

/** For templates that print calls and results only since the user last spoke. */
const earlierRounds: Mend = (context, messages) => {
  const turn = messages.findLastIndex(({ role }) => role === "user");
  const earlier = messages.slice(0, Math.max(turn, 0));
  const callers = earlier.filter(({ calls }) => calls.length);
  if (!callers.length) return messages;
  for (const caller of callers) report(context, "emulated", caller);
  return [...roundsAsText(earlier.map(defuse), true, true), ...messages.slice(turn).map(defuse)];
};

/** For a chat whose structure the template refuses or cuts. They apply in this order, and the earlier change less. */
const STRUCTURE_MENDS: Mend[] = [
  emptyTurns,
  openingTurn,
  between("user", (before, after) => before.role === "assistant" && !before.calls.length && after.role === "assistant"),
  preambles,
  missingResults,
  orphanResults,
  between("assistant", (before, after) => !!before.result && !after.result && after.role !== "assistant"),
];

/** For a chat whose structure it prints, but not all of whose texts and values. */
const CONTENT_MENDS: Mend[] = [
  reasoningApart,
  markersOverParts,
  valuesAsText((json) => json.includes("null")),
  valuesAsText(() => true),
];

export interface Candidate {
  messages: ChatMessage[];
  changes: Change[];
}

/** The chat itself, and then each way to mend it. None comes before one that does only a part of what it does. */
function* candidates(context: Context, given: Candidate, mends: Mend[], filler: string): Generator<Candidate> {
  if (!mends.length) return yield given;
  const earlier = (): Generator<Candidate> => candidates(context, given, mends.slice(0, -1), filler);
  yield* earlier();
  for (const { messages, changes: before } of earlier()) {
    const changes = [...before];
    const mended = (mends.at(-1) as Mend)({ ...context, changes }, messages, filler);
    stopGrowing(mended);
    const isSame = mended.length === messages.length && mended.every((message, at) => message === messages[at]);
    if (mended.length && !isSame) yield { messages: mended, changes };
  }
}

export function* withStructureMended(context: Context, given: Candidate, emulateTools: boolean): Generator<Candidate> {
  const mends = emulateTools ? [...STRUCTURE_MENDS, earlierRounds] : STRUCTURE_MENDS;
  // A long chat that needs every mend has hundreds of candidates, and each takes a rendering.
  let left = Math.max(LEAST_CANDIDATES, MOST_MESSAGES_TRIED / given.messages.length);
  for (const filler of FILLERS)
    for (const candidate of candidates(context, given, mends, filler)) {
      if (left-- < 0) return;
      if (candidate !== given) yield candidate;
    }
}

export function* withContentMended(context: Context, given: Candidate): Generator<Candidate> {
  for (const candidate of candidates(context, given, CONTENT_MENDS, "")) if (candidate !== given) yield candidate;
}
