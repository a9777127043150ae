// What `adapt`'s changes mean for training. Context may have any change that serving would make, and what is trained may not.
import type { Adapted } from "../../chat/adapt/adapt.ts";
import type { ChangeKind } from "../../chat/adapt/changes.ts";
import { type Chat, type ChatMessage, describePath, speaks } from "../../chat/model/chat.ts";
import { proberOf } from "../../chat/probe/prober.ts";
import { readsField } from "../../chat/probe/roles.ts";
import { badRequest } from "../../runtime/chat/request.ts";
import type { Template } from "../../runtime/chat/template.ts";
import type { Path } from "../../runtime/values/origin.ts";
import { type Counts, count } from "../counts.ts";
import type { RowOptions } from "../options.ts";

/** What a trainer learns from one rendering of a chat. */
export interface Lesson {
  /** The messages before this one are context. */
  first: number;
  /** Whether the output can leave a later turn untrained. */
  hasMask?: boolean;
  /** Whether the context is rendered apart, as the prompt that is served. */
  hasPrompt?: boolean;
  /** Whether the trainer steers away from the answer, which may then be empty. */
  isUnwanted?: boolean;
}

const UNTRAINABLE: Partial<Record<ChangeKind, string>> = {
  brokenArguments: "The arguments in # are not a JSON object. Mend them, or give the turn weight 0",
  textAsAnswer:
    "The template would print the text beside a call (#) as an answer, which the model never wrote. " +
    "Add --turns each, and if that fails too, remove the text",
  repeated: "In this chat the template repeats #",
  encodedTwice: "In this chat the template encodes # twice",
};
const MENDS: ChangeKind[] = ["addedQuestion", "addedAnswer", "addedResult", "emptyMessage", "orphanResult"];

export const isAssistant = (message?: ChatMessage): boolean => message?.role === "assistant";
export const isWeightless = (message: ChatMessage): boolean => !message.weight && isAssistant(message);

/** Finds the message that a change is about. `adapt` hands on the very paths that it was given. */
function placeFinder({ messages }: Chat): (path: Path) => number {
  let places: Map<Path, number> | undefined;
  return (path) => {
    places ??= new Map(
      messages.flatMap((one, at) => [one, ...one.parts, ...one.calls].map(({ path }) => [path, at] as const)),
    );
    return places.get(path) ?? messages.length - 1;
  };
}

/** The place in the adapted chat of what is made of the messages from `first` on. */
export function adaptedPlace(given: Chat, { chat }: Adapted, first: number): number {
  if (!first) return 0;
  const own = new Set(given.messages.slice(first).map(({ path }) => path));
  const place = chat.messages.findIndex((message) => isAssistant(message) && own.has(message.path));
  return place < 0 ? chat.messages.length : place;
}

/** A message that only reasons is no answer, unless the next one goes on with its turn. */
function refuseEmptyAnswer(template: Template, { messages, variables, tools, continues }: Chat, first: number): void {
  for (let at = first; at < messages.length - (continues ? 1 : 0); at++) {
    const message = messages[at];
    if (!isAssistant(message) || !message.weight || message.calls.length || speaks(message)) continue;
    if (message.parts.some(({ type }) => type === "reasoning") && isAssistant(messages[at + 1])) continue;
    const prober = proberOf(template, variables, tools.length > 0);
    const isPrinted = ([key, value]: [string, unknown]): boolean =>
      !/^(role|content|name|tool_calls)$/.test(key) && readsField(prober, "assistant", key, value);
    if (!Object.entries(message.fields).some(isPrinted))
      badRequest(`The answer in ${describePath(message.path)} is empty. Fill it, or give it weight 0`);
  }
}

/** Throws if the row would teach what the model didn't write, and counts what the template leaves out. */
export function judge(
  template: Template,
  given: Chat,
  adapted: Adapted,
  { first, hasMask, hasPrompt, isUnwanted }: Lesson,
  { turns }: RowOptions,
  counts: Counts,
): void {
  const { messages } = given;
  if (!isUnwanted) refuseEmptyAnswer(template, given, first);
  const placeOf = placeFinder(given);
  const droppedReasoning = new Set<number>();
  for (const { kind, path } of adapted.changes) {
    const reason = UNTRAINABLE[kind];
    if (reason && placeOf(path) >= first && messages[placeOf(path)].weight)
      badRequest(reason.replace("#", describePath(path)));
    if (kind === "heldBackTools" && !hasPrompt && first < messages.length)
      badRequest("In a finished chat the template drops the tools that the model was shown. Add --turns each");
    if (kind === "addedAnswer" && !hasMask && placeOf(path) > first)
      badRequest(`The template wants an answer to the tool's result before ${describePath(path)}. Add one, or --mask`);
    if (
      kind === "emptyMessage" &&
      !hasMask &&
      !isUnwanted &&
      placeOf(path) >= first &&
      isAssistant(messages[placeOf(path)])
    )
      badRequest(`The answer in ${describePath(path)} is empty. Fill it, or add --mask`);
    if (MENDS.includes(kind)) counts.mendedRows = 1;
    if (kind === "unreadField") counts.unreadFields = 1;
    // Under `each`, an earlier turn has a row of its own.
    if (kind === "droppedReasoning" && (turns !== "each" || placeOf(path) >= first))
      droppedReasoning.add(placeOf(path));
  }
  if (!droppedReasoning.size) return;
  count(counts, "droppedReasoning", droppedReasoning.size);
  const lastTurn = messages.findLastIndex((message) => !isAssistant(message)) + 1;
  if (turns !== "each" && [...droppedReasoning].every((at) => at < lastTurn))
    count(counts, "earlierReasoning", droppedReasoning.size);
}
