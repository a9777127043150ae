// What `adapt` tells of its work, and what each of its steps is given.
import type { Path } from "../../runtime/values/origin.ts";
import type { Capabilities } from "../probe/capabilities.ts";
import type { Prober } from "../probe/prober.ts";

export type ChangeKind =
  /** A role got the template's name for it, or the nearest role that it has. */
  | "role"
  /** Content went from a string to parts or back, or data became its JSON. */
  | "content"
  /** A system or developer message joined another message. */
  | "movedInstruction"
  /** A message joined the one before it, which has the same role. */
  | "mergedMessage"
  /** Reasoning went to the field, part or tags in which the template prints it. */
  | "movedReasoning"
  /** Arguments went from JSON text to an object or back. */
  | "arguments"
  | "callId"
  /** A result got the name of its tool. */
  | "resultName"
  /** A result was put in the place of its call. */
  | "movedResult"
  /** A result's image or sound went to a user's message after the results. */
  | "movedMedia"
  /** Parallel calls each got a message of their own. */
  | "separatedCalls"
  /** The text beside a call got a message of its own, which the template prints within the call's turn. */
  | "separatedText"
  /** A tool's schema was completed, inlined or described in words. */
  | "schema"
  /** Tools, a call or a result were written as text. */
  | "emulated"
  // The model didn't write what these give, so it is nothing to train on.
  /** The text beside a call is printed as an answer. */
  | "textAsAnswer"
  /** The arguments are not a JSON object. */
  | "brokenArguments"
  /** A user's message, an answer or a result was added, or an empty message was filled or left out. */
  | "addedQuestion"
  | "addedAnswer"
  | "addedResult"
  | "emptyMessage"
  /** A result that answers no call became a user's message. */
  | "orphanResult"
  // The template does these, and a model can still answer.
  | "droppedReasoning"
  /** It leaves the tools out after a result or an answer. */
  | "heldBackTools"
  /** It never reads this field, such as a message's `name`. */
  | "unreadField"
  | "repeated"
  | "encodedTwice";

export interface Change {
  kind: ChangeKind;
  /** The part of the caller's request that it is about. */
  path: Path;
}

export interface Context {
  prober: Prober;
  can: Readonly<Capabilities>;
  changes: Change[];
}

export function report({ changes }: Context, kind: ChangeKind, { path }: { path: Path }): void {
  changes.push({ kind, path });
}

export const EMULATE = ". To write tools, calls and results as text, set emulateTools (--emulate-tools)";
export const OTHER_TEMPLATE = ". Change the chat, or use another template";
