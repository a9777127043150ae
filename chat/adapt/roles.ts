// Gives the words of a role that a template lacks to one that it has.
import { type ChatMessage, isInstruction, isReasoning, messageFrom } from "../model/chat.ts";
import { isPrinted } from "../probe/content.ts";
import { type Context, report } from "./changes.ts";
import { joined } from "./content.ts";

/**
 * An instruction that can't stand where it is goes at the start of the user's next message, or becomes one. In the middle
 * of a tool loop it goes at the end of the result before it, where a user's turn would change the prompt so far.
 */
export function placeInstructions(context: Context, messages: ChatMessage[]): ChatMessage[] {
  const { can } = context;
  const placed: ChatMessage[] = [];
  let waiting: ChatMessage | undefined;
  let leading = true;
  const endsWithUser = (messages.findLast((message) => !isInstruction(message))?.role ?? "user") === "user";
  const hasSystem = (): boolean => isPrinted(can.systemForms) && (endsWithUser || can.keepsSystemAfterAnswer);
  let next = 0;
  for (let [index, message] of messages.entries()) {
    if (message.role === "developer" && !can.knowsDeveloper) {
      report(context, "role", { path: message.rolePath });
      message = { ...message, role: "system", roleName: "system" };
    }
    leading &&= isInstruction(message);
    if (!isInstruction(message)) {
      if (waiting && message.role !== "user") placed.push(waiting);
      placed.push(waiting && message.role === "user" ? joined(message, waiting, message) : message);
      waiting = undefined;
      continue;
    }
    while (next <= index || (messages[next] && isInstruction(messages[next]))) next++;
    const last = placed.at(-1);
    const isInLoop = last?.result && messages[next]?.role !== "user";
    const fits =
      hasSystem() && (leading || (can.takesLateSystem && (!isInLoop || can.rolesAfterResult.includes("system"))));
    if (fits && !(leading && last && !can.takesTwoSystems)) {
      placed.push(message);
      continue;
    }
    report(context, "movedInstruction", message);
    if (last && (fits || (isInLoop && (messages[next]?.result || !can.rolesAfterResult.includes("user")))))
      placed[placed.length - 1] = joined(last, last, message);
    else {
      waiting ??= messageFrom(message, "user");
      waiting = joined(waiting, waiting, message);
    }
  }
  return waiting ? [...placed, waiting] : placed;
}

const onlySpeaks = ({ calls, parts, fields }: ChatMessage): boolean =>
  !calls.length &&
  !parts.some(isReasoning) &&
  Object.keys(fields).every((key) => key === "role" || key === "content" || key === "weight");

/** For templates in which the user and the assistant must take turns. */
export function mergeRepeats(context: Context, messages: ChatMessage[]): ChatMessage[] {
  const merged: ChatMessage[] = [];
  for (let index = 0; index < messages.length; index++) {
    const message = messages[index];
    const last = index ? merged[merged.length - 1] : undefined;
    const repeats = last?.role === message.role && (last.role === "user" || last.role === "assistant");
    if (
      repeats &&
      !message.calls.length &&
      last.weight === message.weight &&
      !context.can.takesRepeats &&
      onlySpeaks(messages[index - 1])
    ) {
      report(context, "mergedMessage", message);
      merged[merged.length - 1] = joined(message, last, message);
    } else merged.push(message);
  }
  return merged;
}
