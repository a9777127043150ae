// The lexer's matchers for what lies outside tags, with `trim_blocks`, `lstrip_blocks` and the `-` and `+` marks.
import type { CustomPatternMatcherReturn } from "chevrotain";
import { isSpaceAt, SPACE } from "../../runtime/values/text.ts";
import { refuse } from "../refusal.ts";

export const BLANK = `[${SPACE}]`;

/** The end of a block or comment, with the whitespace that it takes along. */
export function closer(mark: string): string {
  return `(?:\\+${mark}\\}|-${mark}\\}${BLANK}*|${mark}\\}(?:\\r\\n?|\\n)?)`;
}

const OPENER = /\{[{%#]/g;
const COMMENT_END = new RegExp(closer("#"), "g");
const RAW_START = new RegExp(`\\{%[-+]?${BLANK}*raw${BLANK}*(?:-%\\}${BLANK}*|%\\})`, "y");
const RAW_END = new RegExp(`\\{%[-+]?${BLANK}*endraw${BLANK}*${closer("%")}`, "g");

export function matchFrom(pattern: RegExp, source: string, offset: number): RegExpExecArray | null {
  pattern.lastIndex = offset;
  return pattern.exec(source);
}

export function normalizeNewlines(text: string): string {
  return text.replace(/\r\n?/g, "\n");
}

const isLineBreak = (character: string): boolean => character === "\n" || character === "\r";

/** Where the text from `start` ends, once the tag that opens at `tag` has taken its share. */
function trimmedEnd(source: string, start: number, tag: number): number {
  const mark = source[tag + 2];
  let end = tag;
  if (mark === "-") {
    while (end > start && isSpaceAt(source, end - 1)) end--;
    return end;
  }
  if (tag === source.length || mark === "+" || source[tag + 1] === "{") return tag;
  while (end > start && isSpaceAt(source, end - 1) && !isLineBreak(source[end - 1])) end--;
  return end === 0 || isLineBreak(source[end - 1]) ? end : tag;
}

function textToken(image: string, source: string, start: number, tag: number): CustomPatternMatcherReturn {
  const match: CustomPatternMatcherReturn = [image];
  match.payload = normalizeNewlines(source.slice(start, trimmedEnd(source, start, tag)));
  return match;
}

/** Text up to the next tag, or a whole `raw` block. The payload is what gets printed. */
export function matchText(source: string, offset: number): CustomPatternMatcherReturn | null {
  const raw = matchFrom(RAW_START, source, offset);
  if (raw) {
    const start = offset + raw[0].length;
    const end = matchFrom(RAW_END, source, start) ?? refuse("This raw block has no {% endraw %}", offset);
    return textToken(source.slice(offset, end.index + end[0].length), source, start, end.index);
  }
  const tag = matchFrom(OPENER, source, offset)?.index ?? source.length;
  return tag === offset ? null : textToken(source.slice(offset, tag), source, offset, tag);
}

export function matchComment(source: string, offset: number): CustomPatternMatcherReturn | null {
  if (!source.startsWith("{#", offset)) return null;
  const start = offset + (/[-+]/.test(source[offset + 2] ?? "") ? 3 : 2);
  // Jinja lets a comment that opens at the very end go unclosed.
  if (start === source.length) return [source.slice(offset)];
  const end = matchFrom(COMMENT_END, source, start) ?? refuse("This comment has no closing #}", offset);
  return [source.slice(offset, end.index + end[0].length)];
}
