// Gives the words of a role that a template lacks to one that it has.
import type { Message } from "../../runtime/chat/request.ts";
import {
  keepsSystemAfterAnswer,
  knowsDeveloper,
  systemShapes,
  takesLateSystem,
  takesRepeats,
  takesTwoSystems,
} from "../probe/messages.ts";
import type { Prober } from "../probe/prober.ts";
import { isPrinted } from "../probe/shapes.ts";
import { joined } from "./content.ts";

export const isInstruction = ({ role }: Message): boolean => role === "system" || role === "developer";

/** An instruction that can't stand where it is goes at the start of the user's next message, or becomes one. */
export function placeInstructions(prober: Prober, messages: Message[]): Message[] {
  const placed: Message[] = [];
  let waiting: unknown;
  let leading = true;
  const endsWithUser = (messages.findLast((message) => !isInstruction(message))?.role ?? "user") === "user";
  const hasSystem = (): boolean =>
    isPrinted(prober.learn(systemShapes)) && (endsWithUser || prober.learn(keepsSystemAfterAnswer));
  const flush = (): void => {
    if (waiting !== undefined) placed.push({ role: "user", content: waiting });
    waiting = undefined;
  };
  for (const given of messages) {
    const message = given.role === "developer" && !prober.learn(knowsDeveloper) ? { ...given, role: "system" } : given;
    leading &&= isInstruction(message);
    if (!isInstruction(message)) {
      const takesWaiting = message.role === "user" && waiting !== undefined;
      if (!takesWaiting) flush();
      placed.push(takesWaiting ? { ...message, content: joined(waiting, message.content) } : message);
      waiting = undefined;
    } else if (!hasSystem() || !(leading || prober.learn(takesLateSystem))) {
      waiting = joined(waiting, message.content);
    } else if (leading && placed.length && !prober.learn(takesTwoSystems)) {
      placed[0] = { ...placed[0], content: joined(placed[0].content, message.content) };
    } else placed.push(message);
  }
  flush();
  return placed;
}

const onlySpeaks = (message: Message): boolean =>
  Object.keys(message).every((key) => key === "role" || key === "content");

/** For templates in which the user and the assistant must take turns. */
export function mergeRepeats(prober: Prober, messages: Message[]): Message[] {
  const merged: Message[] = [];
  for (const message of messages) {
    const last = merged.at(-1);
    const repeats = last?.role === message.role && /^(user|assistant)$/.test(last.role) && !message.tool_calls;
    if (repeats && onlySpeaks(last) && !prober.learn(takesRepeats))
      merged[merged.length - 1] = { ...message, content: joined(last.content, message.content) };
    else merged.push(message);
  }
  return merged;
}
