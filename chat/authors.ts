// Who wrote each piece of a message's text. A message's role says so, until `adapt` joins the texts of several authors
// or adds tags of its own. `adapt` then builds the text from pieces, and records them beside the request that it returns.
// The token guard reads that record, and knows nothing else of `adapt`.
import type { Message } from "../runtime/chat/request.ts";
import { dictGet } from "../runtime/values/dict.ts";
import { isDict } from "../runtime/values/kinds.ts";
import type { Path } from "../runtime/values/origin.ts";
import { viewOf } from "./probe/prober.ts";
import { usualRole } from "./role-names.ts";

/** "instruction" is a system or developer message. "data" is a user, a result, a call's arguments, a schema and all else. */
export type Author = "adapt" | "instruction" | "assistant" | "data";

export interface Piece {
  text: string;
  author: Author;
  /** In the caller's request, if that is known yet. */
  path?: Path;
}

export interface Authorship {
  /** The role that the message had when this was recorded. */
  role: string;
  /** They make up the message's content, in order, with only whitespace between them. None if its role says it all. */
  pieces?: Piece[];
  /** The path in the caller's request of a string in this message, or of one of `pieces`. It is slow, and meant for errors. */
  callerPath(path: Path, piece?: number): Path;
}

const records = new WeakMap<object, Authorship>();

export function recordAuthorship(message: Message, authorship: Authorship): void {
  records.set(message, authorship);
}

/** Undefined for a message that `adapt` didn't return, and for a copy of one. */
export const authorshipOf = (message: unknown): Authorship | undefined => records.get(message as object);

export function authorOf(role: unknown): Author {
  const usual = typeof role === "string" ? usualRole(role) : undefined;
  return usual === "assistant" ? usual : usual === "system" || usual === "developer" ? "instruction" : "data";
}

export function valueAt(root: unknown, path: Path): unknown {
  let value = root;
  for (const key of path) value = isDict(value) ? dictGet(value, key) : (value as unknown[] | undefined)?.[Number(key)];
  return value;
}

/** Where the piece with this index stands in a text. */
export interface Placement {
  start: number;
  end: number;
  piece: number;
}

/** The pieces in each part of a content, where a string is one part. Undefined if the text is not made of them. */
export function placePieces(pieces: readonly Piece[], content: unknown): Placement[][] | undefined {
  const nonSpace = /\S/g;
  const placed: Placement[][] = [];
  let next = 0;
  for (const part of Array.isArray(content) ? content : [content]) {
    const text = typeof part === "string" ? part : viewOf(part).text;
    const placements: Placement[] = [];
    placed.push(placements);
    if (typeof text !== "string") continue;
    for (nonSpace.lastIndex = 0; nonSpace.test(text); next++) {
      const start = nonSpace.lastIndex - 1;
      const wanted = pieces[next]?.text.trim();
      if (wanted === undefined || !text.startsWith(wanted, start)) return undefined;
      nonSpace.lastIndex = start + wanted.length;
      placements.push({ start, end: nonSpace.lastIndex, piece: next });
    }
  }
  return placed;
}
