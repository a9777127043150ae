// Without a tokenizer, control tokens are known by their look: <|im_end|>, </s>, [/INST], ◁think▷.
// With one, they stand between two control characters: see reply/format/stand-ins.ts.
import { commonLength } from "../../runtime/common-length.ts";

const MARKER = /\x01[^\x02]{1,64}\x02|<[^<>\s]{1,64}>|\[[^[\]<>\s"']{2,64}\]|◁[^▷\s]{1,32}▷/g;
const REACH = 66;

/** Many times quicker than a pattern on long texts, most of which hold none. */
export const mayHoldMarker = (text: string): boolean => text.includes("<") || text.includes("[") || text.includes("◁");

export function markersIn(text: string): string[] {
  return text.match(MARKER) ?? [];
}

/** The length of the marker that `text` starts with, with any whitespace before it; 0 if there is none. */
export function leadingMarker(text: string): number {
  const rest = text.trimStart();
  const [marker] = markersIn(rest.slice(0, REACH));
  return marker && rest.startsWith(marker) ? text.length - rest.length + marker.length : 0;
}

/** Moves an offset back to the start of the marker or word that it would cut. */
function boundaryBefore(text: string, offset: number): number {
  const from = Math.max(0, offset - REACH);
  for (const { 0: marker, index } of text.slice(from, offset + REACH).matchAll(MARKER)) {
    if (from + index < offset && offset < from + index + marker.length) return from + index;
  }
  let start = offset;
  if (/\w/.test(text[offset] ?? "")) while (start > 0 && /\w/.test(text[start - 1])) start--;
  return start;
}

/** The length of the start that two texts share, in whole markers and words. */
export function sharedStart(a: string, b: string): number {
  const length = commonLength(a, b);
  return length === a.length || length === b.length
    ? length
    : Math.min(boundaryBefore(a, length), boundaryBefore(b, length));
}

/** The text between the markers at even places, and the markers at odd ones. */
export function splitAtMarkers(text: string): string[] {
  return text.split(new RegExp(`(${MARKER.source})`));
}

/** The text from each of its markers on, longest first. */
export const fromEachMarker = (text: string): string[] =>
  Array.from(text.matchAll(MARKER), ({ index }) => text.slice(index));

export const hasWord = (text: string): boolean => /\p{L}/u.test(text);

/** Whether the text holds a marker or a tag, and so is hardly prose. */
export const isTag = (text: string): boolean => hasWord(text) && (text.includes("<") || markersIn(text).length > 0);
