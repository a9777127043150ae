// Repairs for ordinary histories that a strict template refuses. None is tried until the chat has failed as it stands.
import type { Message } from "../../runtime/chat/request.ts";
import { splitFrom } from "./calls.ts";
import { isEmpty, partsOf, textIn } from "./content.ts";
import { defuse, resultsAsText, roundsAsText } from "./emulate.ts";
import { isInstruction } from "./roles.ts";

/** Gives back the very same messages where it has nothing to do. `filler` is the text of what it adds. */
type Mend = (messages: Message[], filler: string) => Message[];

/** The second is for templates that refuse an empty message. */
const FILLERS = ["", "..."];

/** Puts a message of `role` before each one for which `isGap` holds. */
function between(role: string, isGap: (before: Message, after: Message) => boolean): Mend {
  return (messages, content) =>
    messages.flatMap((message, at) =>
      at && isGap(messages[at - 1], message) ? [{ role, content }, message] : message,
    );
}

const openingTurn: Mend = (messages, content) => {
  const first = [...messages, { role: "" }].findIndex((message) => !isInstruction(message));
  return messages[first]?.role === "user" ? messages : messages.toSpliced(first, 0, { role: "user", content });
};

/** `atEnd` gives what follows a run of results, from the calls that it didn't answer and the results that answer none. */
function overRounds(
  messages: Message[],
  atEnd: (open: Map<unknown, string>, orphans: Message[]) => Message[],
): Message[] {
  let open = new Map<unknown, string>();
  let orphans: Message[] = [];
  const mended = messages.flatMap((message) => {
    if (message.role === "tool") return open.delete(message.tool_call_id) ? message : orphans.push(message) ? [] : [];
    const ending = atEnd(open, orphans);
    open = new Map(message.tool_calls?.map((call: Message) => [call.id, call.function.name]));
    orphans = [];
    return [...ending, message];
  });
  // Calls that end the chat are still to be answered.
  return [...mended, ...atEnd(new Map(), orphans)];
}

const missingResults: Mend = (messages, content) =>
  overRounds(messages, (open, orphans) => [
    ...[...open].map(([id, name]) => ({ role: "tool", tool_call_id: id, name, content })),
    ...orphans,
  ]);

const orphanResults: Mend = (messages) =>
  overRounds(messages, (_, orphans) => (orphans.length ? [resultsAsText(orphans)] : []));

const isBlank = ({ content, tool_calls }: Message): boolean =>
  !tool_calls && partsOf(content).every((part) => textIn(part)?.trim() === "");

const emptyTurns: Mend = (messages, content) =>
  messages.flatMap((message) => {
    if (!isBlank(message)) return message;
    return isInstruction(message) ? [] : content ? { ...message, content } : message;
  });

/** For templates in which the assistant may speak or call, but only one of the two, before the user speaks again. */
const preambles: Mend = (messages, filler) =>
  messages.flatMap((message) => {
    const { content, tool_calls } = message;
    if (!tool_calls || isEmpty(content)) return message;
    return [
      { ...splitFrom(message), content },
      { role: "user", content: filler },
      { ...message, content: null },
    ];
  });

/** For templates that print calls and results only since the user last spoke. */
const earlierRounds: Mend = (messages) => {
  const turn = messages.findLastIndex(({ role }) => role === "user");
  const earlier = messages.slice(0, Math.max(turn, 0));
  if (!earlier.some(({ tool_calls }) => tool_calls)) return messages;
  return [...roundsAsText(earlier.map(defuse), true, true), ...messages.slice(turn).map(defuse)];
};

/** In the order in which they apply. The earlier add less. */
const MENDS: Mend[] = [
  emptyTurns,
  openingTurn,
  between("user", (before, after) => before.role === "assistant" && !before.tool_calls && after.role === "assistant"),
  preambles,
  missingResults,
  orphanResults,
  between("assistant", (before, after) => before.role === "tool" && !/^(tool|assistant)$/.test(after.role)),
];

/** Each way to mend the chat. None comes before one that does only a part of what it does. */
export function* mendedChats(messages: Message[], emulateTools: boolean): Generator<Message[]> {
  const mends = emulateTools ? [...MENDS, earlierRounds] : MENDS;
  /** The chats in which only the first `count` mends have a part. */
  function* chats(count: number, filler: string): Generator<Message[]> {
    if (!count) return yield messages;
    yield* chats(count - 1, filler);
    for (const chat of chats(count - 1, filler)) {
      const mended = mends[count - 1](chat, filler);
      if (mended.length !== chat.length || mended.some((message, at) => message !== chat[at])) yield mended;
    }
  }
  for (const filler of FILLERS) for (const chat of chats(mends.length, filler)) if (chat !== messages) yield chat;
}
