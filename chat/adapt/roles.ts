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
import { joinedInto } from "./pieces.ts";

export const isInstruction = ({ role }: Message): boolean => role === "system" || role === "developer";

/** An instruction that can't stand where it is goes at the start of the user's next message, or becomes one. */
export function placeInstructions(prober: Prober, messages: Message[]): Message[] {
  const placed: Message[] = [];
  let waiting: Message | undefined;
  let leading = true;
  const endsWithUser = (messages.findLast((message) => !isInstruction(message))?.role ?? "user") === "user";
  const hasSystem = (): boolean =>
    isPrinted(prober.learn(systemShapes)) && (endsWithUser || prober.learn(keepsSystemAfterAnswer));
  const flush = (): void => {
    if (waiting?.content !== undefined) placed.push(waiting);
    waiting = undefined;
  };
  for (const given of messages) {
    const message = given.role === "developer" && !prober.learn(knowsDeveloper) ? { ...given, role: "system" } : given;
    leading &&= isInstruction(message);
    if (!isInstruction(message)) {
      const taken = message.role === "user" ? waiting : undefined;
      if (!taken) flush();
      placed.push(taken ? joinedInto(message, taken, message) : message);
      waiting = undefined;
    } else if (!hasSystem() || !(leading || prober.learn(takesLateSystem))) {
      waiting = joinedInto({ role: "user" }, waiting ?? { role: "user" }, message);
    } else if (leading && placed.length && !prober.learn(takesTwoSystems)) {
      placed[0] = joinedInto(placed[0], placed[0], message);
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
      merged[merged.length - 1] = joinedInto(message, last, message);
    else merged.push(message);
  }
  return merged;
}
