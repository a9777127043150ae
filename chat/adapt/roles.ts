// Gives the words of a role that a template lacks to one that it has.
import { type ChatMessage, isInstruction, isReasoning, messageFrom } from "../model/chat.ts";
import { isPrinted } from "../probe/content.ts";
import { type Context, report } from "./changes.ts";
import { joined } from "./content.ts";

/** An instruction that can't stand where it is goes at the start of the user's next message, or becomes one. */
export function placeInstructions(context: Context, messages: ChatMessage[]): ChatMessage[] {
  const { can } = context;
  const placed: ChatMessage[] = [];
  let waiting: ChatMessage | undefined;
  let leading = true;
  const endsWithUser = (messages.findLast((message) => !isInstruction(message))?.role ?? "user") === "user";
  const hasSystem = (): boolean => isPrinted(can.systemForms) && (endsWithUser || can.keepsSystemAfterAnswer);
  for (let message of messages) {
    if (message.role === "developer" && !can.knowsDeveloper) {
      report(context, "role", { path: message.rolePath });
      message = { ...message, role: "system", roleName: "system" };
    }
    leading &&= isInstruction(message);
    if (!isInstruction(message)) {
      if (waiting && message.role !== "user") placed.push(waiting);
      placed.push(waiting && message.role === "user" ? joined(message, waiting, message) : message);
      waiting = undefined;
    } else if (!hasSystem() || !(leading || can.takesLateSystem)) {
      report(context, "movedInstruction", message);
      waiting ??= messageFrom(message, "user");
      waiting = joined(waiting, waiting, message);
    } else if (leading && placed.length && !can.takesTwoSystems) {
      report(context, "movedInstruction", message);
      placed[0] = joined(placed[0], placed[0], message);
    } else placed.push(message);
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
