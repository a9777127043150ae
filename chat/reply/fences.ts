// A call in a code fence is quoted, not made.
import type { Cursor } from "./cursor.ts";

export const FENCE_SIGNS = ["`", "~"];

/**
 * Reads a run of a fence's signs, and gives the fence that is open after it, or "" for none. `open` is the one before.
 * A fence starts its line or, with its language, ends it.
 */
export function readFence(cursor: Cursor, open: string, startsLine: boolean): string {
  const run = cursor.take(/`+|~+/y) ?? "";
  if (!(open ? run.startsWith(open) : run.length > 2)) return open;
  const line =
    startsLine || cursor.peek(() => cursor.take(open ? /[ \r]*\n?/y : /[\w+-]{0,32}[ \r]*\n?/y)?.endsWith("\n"));
  return line ? (open ? "" : run) : open;
}
