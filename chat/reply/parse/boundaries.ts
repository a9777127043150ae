// Reads what bounds the parts of a reply: the headers of its messages, code fences, and the markers that end the turn.
import { markersIn } from "../../probe/markers.ts";
import { type Calls, literalText, type ReplyFormat } from "../format/tree.ts";
import type { ParsedCall } from "./call.ts";
import type { Cursor } from "./cursor.ts";
import { objectIn, readJson } from "./values.ts";

const MOST_PARTS = 8;

export function readMarker(cursor: Cursor): string | undefined {
  return cursor.attempt(() => markersIn(cursor.take(/\s*(?:\x01[^\x02]+\x02|<[^<>\s]{0,64}>?)/y) ?? "")[0]);
}

/** Skips a few markers and words, until `read` gives something. */
function skipUntil<T>(cursor: Cursor, read: () => T): T | undefined {
  // A message may be addressed to a side of the chat. Any other address makes it a call.
  const isAddress = (): boolean =>
    cursor.attempt(() => cursor.accept("=") && ["assistant", "user"].some((side) => cursor.accept(side)));
  for (let count = 0; count < MOST_PARTS; count++) {
    const found = read();
    if (found) return found;
    if (!readMarker(cursor) && !cursor.take(/\s*\w{0,32}/y)?.trim() && !isAddress()) break;
  }
  return undefined;
}

/** The markers of a message's header. None where reasoning and text are parts of one message. */
export function headerMarkers({ text }: ReplyFormat): string[] {
  const header = literalText(text.open.afterReasoning ?? []).trim();
  const markers = markersIn(header);
  return markers.length > 1 && header.startsWith(markers[0]) ? markers : [];
}

/** Reads a header that the template doesn't print, such as that of the text before a call, and tells what it heads. */
export function readHeader(cursor: Cursor, format: ReplyFormat): "reasoning" | "content" | undefined {
  const { at } = cursor;
  const markers = headerMarkers(format);
  const read = (): boolean =>
    markers.some((marker) => cursor.accept(marker)) &&
    !!skipUntil(cursor, () => cursor.accept(markers[markers.length - 1]));
  if (!cursor.attempt(read)) return undefined;
  const [written, ofReasoning, ofText] = [
    cursor.text.slice(at, cursor.at),
    ...[format.reasoning, format.text].map((part) => literalText(part?.open.own ?? [])),
  ].map((header): string[] => header.match(/\w+/g) ?? []);
  const names = (own: string[], other: string[]): boolean =>
    own.some((word) => written.includes(word) && !other.includes(word));
  return names(ofReasoning, ofText) && !names(ofText, ofReasoning) ? "reasoning" : "content";
}

/** A call whose name stands in the header. The cursor is left anywhere unless its arguments are whole. */
export function readAddressed(cursor: Cursor, { open, run, close }: Calls): ParsedCall | undefined {
  const { core, dialect } = run.item;
  const address = open.accepted.options.find((opener) => /^\s*\w+=[\w.]*$/.test(literalText(opener)));
  if (!address || core.at(-1)?.kind !== "arguments") return undefined;
  if (!skipUntil(cursor, () => cursor.match([...address, { kind: "field", holds: "name" }]))) return undefined;
  const name = cursor.words.name as string;
  if (!skipUntil(cursor, () => cursor.peek(() => cursor.accept("{") || cursor.accept('"')))) return undefined;
  const values = objectIn(readJson(cursor, dialect), dialect);
  if (values.isWhole) cursor.match(close);
  return { name, arguments: values };
}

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
