// The `wordwrap` filter, which breaks lines where Python's `textwrap` does.
import { fail } from "../errors.ts";
import { spend } from "../limits.ts";
import { isSpace } from "../methods/classify.ts";
import { join, splitLines } from "../methods/split.ts";
import { greater, truthy } from "../values/compare.ts";
import { asIndex, type Str } from "../values/kinds.ts";
import { countPoints, cut, glueAll, offsetOf, rawText, readString, withoutMarkup } from "../values/text.ts";

function chunkPattern(onHyphens: boolean): RegExp {
  const [blank, solid] = ["[\\t-\\r ]", "[^\\t-\\r ]"];
  if (!onHyphens) return new RegExp(`${blank}+|${solid}+`, "gu");
  const letter = "[\\p{L}\\p{Nl}\\p{No}_]";
  const dash = (ahead: string): string => `(?<=[\\p{L}\\p{N}_!"'&.,?])${ahead}-{2,}(?=[\\p{L}\\p{N}_])${ahead && ")"}`;
  const hyphen = `-(?<=${letter}-?${letter}-)(?=${letter}-?${letter})`;
  return new RegExp(`${blank}+|${dash("")}|${solid}+?(?:${hyphen}|(?=${blank}|$)|${dash("(?=")})`, "gu");
}

function dropBlankEnd(chunks: Str[]): void {
  const last = chunks.at(-1) ?? "";
  if (rawText(last) === "" || isSpace(last)) chunks.pop();
}

/** Where to cut a word that is longer than a line: after its last hyphen that fits, or else where the room ends. */
function breakOffset(word: string, room: number, onHyphens: boolean): number {
  const end = offsetOf(word, room);
  const hyphen = onHyphens && end > 0 && end < word.length ? word.lastIndexOf("-", end - 1) : -1;
  return hyphen > 0 && /[^-]/.test(word.slice(0, hyphen)) ? hyphen + 1 : end;
}

function wrapLine(line: Str, given: unknown, breakWords: boolean, onHyphens: boolean, pattern: RegExp): Str[] {
  const width = Number(given);
  const text = rawText(line);
  spend(text.length * 8);
  const waiting = Array.from(text.matchAll(pattern), (match) => cut(line, match.index, match.index + match[0].length));
  const nextSize = (): number => countPoints(readString(waiting.at(-1)));
  const lines: Str[] = [];
  for (waiting.reverse(); waiting.length; ) {
    const chunks: Str[] = [];
    let used = 0;
    if (lines.length) dropBlankEnd(waiting);
    while (waiting.length && used + nextSize() <= width) {
      used += nextSize();
      chunks.push(waiting.pop() as Str);
    }
    if (waiting.length && nextSize() > width && (breakWords || !chunks.length)) {
      const word = waiting.pop() as Str;
      const end = breakWords
        ? breakOffset(rawText(word), width < 1 ? 1 : asIndex(given) - used, onHyphens)
        : rawText(word).length;
      chunks.push(cut(word, 0, end));
      if (breakWords) waiting.push(cut(word, end));
    }
    dropBlankEnd(chunks);
    if (chunks.length) lines.push(glueAll(chunks));
  }
  return lines;
}

export function wordWrap(value: Str, width: unknown, breakWords: unknown, newline: unknown, onHyphens: unknown): Str {
  const separator = (newline === null ? "\n" : newline) as Str;
  const pattern = chunkPattern(onHyphens === true);
  const wrapped = splitLines(value, false).map((line) => {
    if (!greater(width, 0)) fail("wordwrap's width must be above zero");
    return join(separator, wrapLine(withoutMarkup(line), width, truthy(breakWords), truthy(onHyphens), pattern));
  });
  return join(separator, wrapped);
}
