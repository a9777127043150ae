// What a template prints after one of the assistant's turns. The chat is rendered with a word of our own at the end of
// that turn, once as it is and once cut after the turn. What both print after the word closes the turn.
import { unlessRefused } from "../../runtime/attempt.ts";
import { badRequest, type Request } from "../../runtime/chat/request.ts";
import { dictPairs } from "../../runtime/values/dict.ts";
import { type Chat, type ChatMessage, describePath, isBlank, isInstruction, isText, speaks } from "../model/chat.ts";
import { writeMessage } from "../model/write.ts";
import { sharedStart } from "../probe/markers.ts";
import { SAMPLE } from "../probe/words.ts";
import type { Adapted } from "./adapt.ts";

/** A rendering in which the text from `start` on follows the last thing that the assistant said in a turn. */
export interface Sequel<Rendering> {
  rendering: Rendering;
  start: number;
  /** What stands there if the chat ends with the turn. */
  ifLast: string;
  /** The length of the start that the two share. */
  shared: number;
  /** Whether `start` is inside a call, after the value of its last argument. */
  isInCall: boolean;
}

export interface Renderer<Rendering> {
  /** Gives the text that the model is to see. */
  render(request: Request): Rendering;
  /** A quicker way, for renderings of which only the template's own text is read. */
  apply(request: Request): string;
}

export const cannotExtend = (reason: string): never => badRequest(`Can't go on from these ids: ${reason}`);

/** The index of the reply that a chat goes on from. */
export function lastReplyIn({ messages, continues }: Chat): number {
  const index = messages.findLastIndex(({ role }) => role === "assistant");
  if (index < 0)
    cannotExtend("the request has no message of the assistant's, which must be the reply that they end with");
  if (continues) cannotExtend("continue_final_message asks for no new turn");
  return index;
}

/** Templates drop or refuse a turn with no answer, such as one cut off in its reasoning, though the ids have that turn. */
export function withAnswer(message: ChatMessage): ChatMessage {
  if (message.calls.length || speaks(message)) return message;
  return {
    ...message,
    form: "string",
    parts: [{ type: "text", text: SAMPLE, author: "assistant", path: message.path }],
  };
}

/** The message with `word` in place of each text. */
const saying = (message: ChatMessage, word: string): ChatMessage => ({
  ...message,
  parts: message.parts.map((part) => (isText(part) && !isBlank(part) ? { ...part, text: word } : part)),
});

/** The turn with `word` as its last text, or as the only argument of its last call. */
function standIn(turn: ChatMessage, word: string): ChatMessage {
  const call = turn.calls.at(-1);
  // Tags stay, since a template may split the text at them. An emulated call ends with one.
  const parts = turn.parts.map((part, index, { length }) => {
    if (!isText(part) || isBlank(part)) return part;
    return part.type === "tag" && (call || index < length - 1) ? part : { ...part, text: word };
  });
  if (!call) return { ...turn, parts };
  const key = (call.arguments && dictPairs(call.arguments)[0]?.[0]) ?? SAMPLE;
  return {
    ...turn,
    parts,
    calls: turn.calls.with(-1, { ...call, arguments: new Map([[key, word]]), json: undefined }),
  };
}

/** The places of the reply among the adapted messages. A template that takes one call at a time has one for each call. */
function placesOfReply(given: Chat, reply: number, { messages }: Chat): number[] {
  const { path } = given.messages[reply];
  const places = [...messages.keys()].filter((at) => messages[at].role === "assistant" && messages[at].path === path);
  if (!places.length) cannotExtend(`the template has no turn of its own for ${describePath(path)}`);
  const pathsIn = (some: ChatMessage[]) =>
    some.flatMap((message) => [message, ...message.parts].map((one) => one.path));
  const fresh = new Set(pathsIn(given.messages.slice(reply + 1)));
  const early = pathsIn([...messages.slice(0, places[0]), ...places.map((at) => messages[at])]).find((one) =>
    fresh.has(one),
  );
  if (early) cannotExtend(`${describePath(early)} belongs before the end of the last reply`);
  return places.filter((at, index) => places[index + 1] !== at + 1);
}

/** A word that the prompt lacks. Letters and digits survive trimming and escaping. */
function unusedWord(prompt: string): string {
  const used = new Set(prompt.match(/zq\d+x/g));
  let number = 0;
  while (used.has(`zq${number}x`)) number++;
  return `zq${number}x`;
}

/**
 * What follows the reply, `given.messages[reply]`. There is more than one sequel where `adapt` has put each of the reply's
 * calls before its own result. Each then ends before the next call, which the ids have already.
 */
export function sequelsOf<Rendering extends { text: string }>(
  given: Chat,
  reply: number,
  { chat, request, prompt }: Adapted,
  { render, apply }: Renderer<Rendering>,
): Sequel<Rendering>[] {
  const word = unusedWord(prompt);
  const name = describePath(given.messages[reply].path);
  // The request may start with a message that only carries the tools.
  const shift = request.messages.length - chat.messages.length;
  const replacing = (at: number, message: ChatMessage): Request["messages"] =>
    request.messages.with(at + shift, writeMessage(message));
  const places = placesOfReply(given, reply, chat);

  for (let at = places[0] + 1; at < chat.messages.length; at++) {
    const message = chat.messages[at];
    if (!isInstruction(message)) continue;
    const before = `${word}0`;
    const marked = replacing(at, saying(message, word)).with(
      places[0] + shift,
      writeMessage(standIn(chat.messages[places[0]], before)),
    );
    const text = apply({ ...request, messages: marked });
    if (speaks(message) && text.lastIndexOf(word) <= text.lastIndexOf(before))
      cannotExtend(`the template prints ${describePath(message.path)} before the last reply`);
  }

  return places.map((at, index) => {
    const turn = chat.messages[at];
    const messages = replacing(at, standIn(turn, word));
    const through = (end: number): Request => ({
      ...request,
      messages: messages.slice(0, end + shift),
      add_generation_prompt: false,
    });
    const next = places[index + 1];
    const rendering = render(next === undefined ? { ...request, messages } : through(next));
    // Some templates insist that a chat ends with the user's turn.
    const alone = unlessRefused(() => apply(through(at + 1))) ?? (turn.calls.length ? "" : word);
    const [start, end] = [rendering.text, alone].map((text) => text.lastIndexOf(word) + word.length);
    if (start < word.length || end < word.length) cannotExtend(`it isn't clear where the template ends ${name}`);
    const ifLast = alone.slice(end);
    const shared = sharedStart(ifLast, rendering.text.slice(start));
    return { rendering, start, ifLast, shared, isInCall: turn.calls.length > 0 };
  });
}
