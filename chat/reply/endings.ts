import type { Cursor } from "./cursor.ts";
import type { ReplyFormat } from "./tree.ts";

export const MOST_ENDINGS = 16;

/** Reads the markers that end a turn, if nothing else is left. */
export function readEnding(cursor: Cursor, { first, all }: ReplyFormat["endings"]): boolean {
  return cursor.attempt(() => {
    for (let count = 0; count < MOST_ENDINGS && (count ? all : first).some((chunk) => cursor.accept(chunk)); count++) {
      if (cursor.atEnd()) return true;
    }
    return false;
  });
}
