// Calls and their results: their ids, their order, and the messages that hold them.
import { stringifyJson } from "../../runtime/json/dump.ts";
import { shortId } from "../model/calls.ts";
import { type Call, type ChatMessage, isBlank, isReasoningApart, messageFrom, speaks } from "../model/chat.ts";
import { jsonOf } from "../model/write.ts";
import { type Context, report } from "./changes.ts";

/** Holds what a model wrote in place of a JSON object, for templates that take nothing else. */
const BROKEN_ARGUMENTS = "invalid_arguments";

/** Gives each call an id of its own and arguments in a form that the template takes, and each result its call's id. */
export function spellCalls(context: Context, messages: ChatMessage[]): ChatMessage[] {
  const { can } = context;
  const { callForm } = can;
  const ids = new Map<number, string>();
  const taken = new Set<string>();

  function idFor({ id: given, name, number }: Call): string {
    // Such a template's model writes the name into the id.
    const fresh = (count: number): string =>
      callForm?.namedById ? `functions.${name}:${count}` : shortId(`${given}${count}`);
    const fits = callForm?.namedById ? given?.includes(name) : can.takesAnyIds || /^[a-z\d]{9}$/i.test(given ?? "");
    let id = given && fits ? given : fresh(number);
    for (let count = number; taken.has(id); count++) id = fresh(count);
    taken.add(id);
    ids.set(number, id);
    return id;
  }

  function spell(given: Call): Call {
    const takesText = given.asText && !!callForm && can.callAlternatives.text;
    // Where both give the same prompt, an object is better: each of its values keeps an origin of its own.
    const needsText = takesText && (!given.arguments || given.json !== stringifyJson(given.arguments, false));
    const asText = !callForm || callForm.asText || needsText;
    const call = { ...given, id: idFor(given), asText };
    if (call.id !== given.id && can.readsIds) report(context, "callId", call);
    if (asText !== given.asText && !takesText) report(context, "arguments", call);
    if (given.arguments) return call;
    report(context, "brokenArguments", call);
    return asText ? call : { ...call, arguments: { [BROKEN_ARGUMENTS]: jsonOf(given) }, json: undefined };
  }

  return messages.map((message) => {
    const { calls, result } = message;
    if (calls.length) return { ...message, calls: calls.map(spell) };
    if (!result?.call) return message;
    const name = result.name ?? (can.readsResultName ? result.call.name : undefined);
    if (name !== result.name) report(context, "resultName", message);
    return { ...message, result: { call: result.call, id: ids.get(result.call.number), name } };
  });
}

/** A result that says nothing, for a call that never got one. */
export function emptyResult(context: Context, caller: ChatMessage, call: Call, text = ""): ChatMessage {
  report(context, "addedResult", call);
  const message = messageFrom(caller, "tool", [{ type: "tag", text, author: "adapt", path: call.path }]);
  return { ...message, result: { call, id: call.id, name: call.name } };
}

/**
 * Most templates pair a result with a call by its place alone. So each message's calls are followed by their results, in
 * the same order. A result that comes late stays where it is, unless another call stands between.
 */
export function orderResults(context: Context, messages: ChatMessage[]): ChatMessage[] {
  const results = new Map<number, ChatMessage>();
  /** The results that need no moving, since they come after a later message but before any other call. */
  const late = new Set<ChatMessage>();
  let [firstOpen, isInRun, isInOrder, expected] = [0, false, true, 0];
  for (const message of messages) {
    const number = message.result?.call?.number;
    if (message.calls.length) firstOpen = expected = message.calls[0].number;
    isInRun = message.calls.length > 0 || (isInRun && !!message.result);
    if (number === undefined) {
      // No result may follow one that answers no call, or it would pass for the next call's.
      if (message.result) expected = -1;
      continue;
    }
    results.set(number, message);
    isInOrder &&= number === expected++;
    if (!isInRun && number >= firstOpen) late.add(message);
  }
  if (isInOrder) return messages;

  const lateInOrder = [...late].sort((a, b) => (b.result?.call?.number as number) - (a.result?.call?.number as number));
  const ordered = messages.flatMap((message) => {
    if (message.result?.call) return late.has(message) ? (lateInOrder.pop() as ChatMessage) : [];
    const own = message.calls.map(({ number }) => results.get(number));
    const last = own.findLastIndex((result) => result && !late.has(result));
    const answers = own.slice(0, last + 1).flatMap((result, place) => {
      if (result && !late.has(result)) return result;
      return context.can.pairsResultsById ? [] : emptyResult(context, message, message.calls[place]);
    });
    return [message, ...answers];
  });
  for (const [index, message] of ordered.entries())
    if (message.result?.call && message !== messages[index]) report(context, "movedResult", message);
  return ordered;
}

/** For templates that take one call in a message: each call gets its own, followed by its result. */
export function separateCalls(context: Context, messages: ChatMessage[]): ChatMessage[] {
  if (!messages.some(({ calls }) => calls.length > 1) || context.can.takesParallelCalls) return messages;
  const separated: ChatMessage[] = [];
  for (let index = 0; index < messages.length; ) {
    const message = messages[index++];
    if (message.calls.length < 2) {
      separated.push(message);
      continue;
    }
    report(context, "separatedCalls", message);
    for (const [place, call] of message.calls.entries()) {
      separated.push({ ...(place ? messageFrom(message, message.role) : message), calls: [call] });
      if (messages[index]?.result?.call?.number === call.number) separated.push(messages[index++]);
    }
  }
  return separated;
}

/** A message's text and its calls, as two messages. Its reasoning goes with the text where the template prints it there. */
export function splitPreamble(
  context: Context,
  message: ChatMessage,
  isAnswer = !context.can.continuesTurnWithCall,
): [text: ChatMessage, calls: ChatMessage] {
  const { keepsReasoningBeforeCall } = context.can;
  const kept = keepsReasoningBeforeCall ? [] : message.parts.filter(isReasoningApart);
  const parts = message.parts.filter((part) => !kept.includes(part as never));
  const text = { ...messageFrom(message, message.role, parts), form: message.form };
  report(context, isAnswer ? "textAsAnswer" : "separatedText", parts.findLast((part) => !isBlank(part)) ?? message);
  return [isAnswer ? { ...text, weight: 0 } : text, { ...message, parts: kept, form: "none" }];
}

/** For templates that drop the text beside a call, or print it after the result: it goes into a message of its own. */
export function separatePreambles(context: Context, messages: ChatMessage[]): ChatMessage[] {
  const { can } = context;
  const hasPreamble = (message: ChatMessage): boolean => message.calls.length > 0 && speaks(message);
  if (!messages.some(hasPreamble) || !can.preamblePlace) return messages;
  const lastAnswer = messages.findLastIndex(({ role, calls }) => role === "assistant" && !calls.length);
  const staysAt = (index: number): boolean =>
    can.preamblePlace === "beside" && (index > lastAnswer || can.keepsPreambleAfterAnswer);
  return messages.flatMap((message, index) =>
    hasPreamble(message) && !staysAt(index) ? splitPreamble(context, message) : message,
  );
}
