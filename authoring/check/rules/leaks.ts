// Whitespace that lays out the source, yet lands in the prompt.

import { type Expression, literalText } from "../../../compiler/syntax/ast.ts";
import { matchFrom } from "../../../compiler/syntax/whitespace.ts";
import type { Request } from "../../../runtime/chat/request.ts";
import type { Definition } from "../../../runtime/chat/template.ts";
import type { Edit } from "../edits.ts";
import type { Diagnostic } from "../finding.ts";
import { MARK, printedMarks } from "../marks.ts";
import type { Outline, TextInContext } from "../outline.ts";

/** A range of a text's printed form. */
interface Leak {
  start: number;
  end: number;
  kind: keyof typeof MESSAGES;
}

const MESSAGES = {
  indentation: "This indentation goes into the prompt. Open the tag after it with {{-, or print it as a string",
  indentedText: "This indentation goes into the prompt. Unindent the line, or print it as a string",
  newline: "This newline goes into the prompt. Trim it with -}} or {%-, or print it as '\\n'",
  blankLine: "This blank line goes into the prompt. Open the tag after it with a -, or print it as '\\n'",
  trailing: "These spaces at the end of a line go into the prompt. Delete them",
};
const TAG = /\{[{%#]|$/g;

function endsWithNewline(node: Expression): boolean {
  if (node.kind === "arithmetic") return node.operator === "+" && endsWithNewline(node.right);
  if (node.kind === "concat") return node.parts.slice(-1).some(endsWithNewline);
  return literalText(node)?.endsWith("\n") ?? false;
}

const isLineStart = (source: string, at: number): boolean => at === 0 || /[\r\n]/.test(source[at - 1]);

/** Far enough back for any line that is laid out by hand. */
const LINE_REACH = 400;
/** Text that is indented further than this past the tag above it is not just following the nesting. */
const MAX_STEP = 4;

/** What stands before `at` on its line. */
function lineBefore(source: string, at: number): string {
  return source
    .slice(Math.max(0, at - LINE_REACH), at)
    .split(/[\r\n]/)
    .at(-1) as string;
}

function lineAbove(source: string, lineStart: number): string {
  return lineBefore(source, Math.max(0, lineStart - (source.startsWith("\r\n", lineStart - 2) ? 2 : 1)));
}

const marginOf = (line: string): number => line.search(/[^ \t]|$/);
const holdsOnlyTags = (line: string): boolean => !line.replace(/\{%.*?%\}|\{#.*?#\}|^[^{]*[%#]\}/g, "").trim();

/** A lone newline after a value is how many formats end a line, so it counts only where something says otherwise. */
function newlineIsLayout({ node, previous }: TextInContext, source: string): boolean {
  if (previous?.kind !== "print") return false;
  const { value, at } = previous;
  const isBos = value.kind === "name" && value.name === "bos_token";
  const isIndented = /^[ \t]+$/.test(lineBefore(source, at)) && source[at + 2] !== "-";
  return isBos || isIndented || endsWithNewline(value) || !source.slice(node.at).trimStart();
}

function blankLeaks(text: TextInContext, source: string): Leak[] {
  const { text: printed, at } = text.node;
  const startsLine = isLineStart(source, at);
  const lastLine = printed.lastIndexOf("\n") + 1;
  const kind = startsLine ? "blankLine" : printed[0] === "\n" ? "newline" : "trailing";
  // A block tag takes the newline after it, so a blank line is how to end a line of output that ends in one.
  const isLayout = startsLine
    ? !text.isWholeBody && holdsOnlyTags(lineAbove(source, at))
    : kind === "trailing" || newlineIsLayout(text, source);
  const leaks: Leak[] = lastLine && isLayout ? [{ start: 0, end: lastLine, kind }] : [];
  if ((lastLine || startsLine) && lastLine < printed.length)
    leaks.push({ start: lastLine, end: printed.length, kind: "indentation" });
  return leaks;
}

/** Lines of text that are indented just as the nesting suggests. Indented JSON is meant. */
function textLeaks({ node: { text: printed, at } }: TextInContext, source: string): Leak[] {
  const before = lineBefore(source, at);
  const margin = marginOf(before + printed);
  const above = lineAbove(source, at - before.length);
  const step = margin - marginOf(above);
  const followsNesting = holdsOnlyTags(above) ? /%\}\s*$/.test(above) && step >= 0 && step <= MAX_STEP : !step;
  if (!margin || !followsNesting || /^\s*["{}[\]]/m.test(printed)) return [];
  return [...printed.matchAll(/(?<=^|\n)[ \t]+/g)]
    .filter(({ 0: space, index }) => space.length === margin && (index > 0 || !before))
    .map(({ index }) => ({ start: index, end: index + margin, kind: "indentedText" }));
}

function leaksIn(text: TextInContext, source: string): Leak[] {
  return (/[^ \t\n]/.test(text.node.text) ? textLeaks : blankLeaks)(text, source);
}

/** Where leaks start in the source, whose lines may end in \r\n where the printed text's end in \n. */
function sourceOffsets(source: string, at: number, found: Leak[]): number[] {
  let [offset, count] = [at, 0];
  return found.map(({ start }) => {
    for (; count < start; count++) offset += source.startsWith("\r\n", offset) ? 2 : 1;
    return offset;
  });
}

/** Prints the whole text from one expression, so that no neighbour trims it differently. */
function markingEdit({ node }: TextInContext, leaks: Leak[], source: string): Edit {
  const quote = (start: number, end?: number): string => JSON.stringify(node.text.slice(start, end));
  const parts = leaks.flatMap(({ start, end }, index) => [
    quote(leaks[index - 1]?.end ?? 0, start),
    `${MARK}(${node.at + start}, ${quote(start, end)})`,
  ]);
  const text = `{{ ${[...parts, quote(leaks[leaks.length - 1].end)].join(" ~ ")} }}`;
  return { start: node.at, end: (matchFrom(TAG, source, node.at) as RegExpExecArray).index, text };
}

export function whitespaceDiagnostics(
  definition: Definition,
  { texts, source }: Outline,
  requests: Request[],
): Diagnostic[] {
  const suspects = texts
    // A raw block is meant as it stands.
    .filter(({ node }) => !source.startsWith("{%", node.at))
    .map((text) => ({ text, found: leaksIn(text, source) }))
    .filter(({ found }) => found.length);
  const edits = suspects
    .filter(({ text }) => !text.printsDirectly)
    .map(({ text, found }) => markingEdit(text, found, source));
  const printed = printedMarks(definition, edits, requests, () => "whitespace");
  return suspects.flatMap(({ text: { node, printsDirectly }, found }) => {
    const real = found.filter(({ start }) => printsDirectly || printed.has(node.at + start));
    return sourceOffsets(source, node.at, real).map(
      (at, index): Diagnostic => ({ at, severity: "warning", rule: "whitespace", message: MESSAGES[real[index].kind] }),
    );
  });
}
