// Whitespace that lays out the source, yet lands in the prompt.
import type { Request } from "../../runtime/chat/request.ts";
import type { Definition } from "../../runtime/chat/template.ts";
import { type Expression, literalText } from "../syntax/ast.ts";
import { matchFrom } from "../syntax/whitespace.ts";
import type { Edit } from "./edits.ts";
import type { Remark } from "./finding.ts";
import { MARK, printedMarks } from "./marks.ts";
import type { Outline, Text } from "./outline.ts";

/** A range of a text's printed form. */
interface Leak {
  start: number;
  end: number;
  kind: keyof typeof MESSAGES;
}

const MESSAGES = {
  indentation: "This indentation goes into the prompt. Open the tag after it with {{-, or print it as a string",
  indentedText: "This indentation goes into the prompt. End the tag before it with -%}, or print it as a string",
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

/** Whether only indentation stands before `at` on its line, and some does. */
function isIndented(source: string, at: number): boolean {
  let start = at;
  while (start > 0 && /[ \t]/.test(source[start - 1])) start--;
  return start < at && isLineStart(source, start);
}

/** A lone newline after a value is how many formats end a line, so it counts only where something says otherwise. */
function newlineIsLayout({ previous }: Text, source: string): boolean {
  if (previous?.kind !== "print") return false;
  const { value, at } = previous;
  const isBos = value.kind === "name" && value.name === "bos_token";
  return isBos || endsWithNewline(value) || (isIndented(source, at) && source[at + 2] !== "-");
}

function leaksIn(text: Text, source: string): Leak[] {
  const { text: printed, at } = text.node;
  const leaks: Leak[] = [];
  const startsLine = isLineStart(source, at);
  const lastLine = printed.lastIndexOf("\n") + 1;
  const isBlank = !/[^ \t\n]/.test(printed);
  if (isBlank && lastLine) {
    const kind = startsLine ? "blankLine" : printed[0] === "\n" ? "newline" : "trailing";
    if (kind !== "newline" || newlineIsLayout(text, source)) leaks.push({ start: 0, end: lastLine, kind });
  }
  if (isBlank && (lastLine || startsLine) && lastLine < printed.length)
    leaks.push({ start: lastLine, end: printed.length, kind: "indentation" });
  // Deeper in a passage of text, indentation is usually meant.
  if (!isBlank && startsLine && at > 0 && /^[ \t]+[^ \t\n]/.test(printed))
    leaks.push({ start: 0, end: printed.search(/[^ \t]/), kind: "indentedText" });
  return leaks;
}

/** An offset in printed text, where every line ends in \n, as an offset in the source. */
function sourceOffset(source: string, at: number, printedOffset: number): number {
  let offset = at;
  for (let count = 0; count < printedOffset; count++) offset += source.startsWith("\r\n", offset) ? 2 : 1;
  return offset;
}

/** Prints the whole text from one expression, so that no neighbour trims it differently. */
function marking({ node }: Text, leaks: Leak[], source: string): Edit {
  const quote = (start: number, end?: number): string => JSON.stringify(node.text.slice(start, end));
  const parts = leaks.flatMap(({ start, end }, index) => [
    quote(leaks[index - 1]?.end ?? 0, start),
    `${MARK}(${node.at + start}, ${quote(start, end)})`,
  ]);
  const text = `{{ ${[...parts, quote(leaks[leaks.length - 1].end)].join(" ~ ")} }}`;
  return { start: node.at, end: (matchFrom(TAG, source, node.at) as RegExpExecArray).index, text };
}

export function leaks(definition: Definition, { texts, source }: Outline, requests: Request[]): Remark[] {
  const suspects = texts
    // A raw block is meant as it stands.
    .filter(({ node }) => !source.startsWith("{%", node.at))
    .map((text) => ({ text, found: leaksIn(text, source) }))
    .filter(({ found }) => found.length);
  const edits = suspects.filter(({ text }) => !text.direct).map(({ text, found }) => marking(text, found, source));
  const printed = printedMarks(definition, edits, requests, () => "whitespace");
  return suspects.flatMap(({ text: { node, direct }, found }) =>
    found
      .filter(({ start }) => direct || printed.has(node.at + start))
      .map(({ start, kind }): Remark => {
        const at = sourceOffset(source, node.at, start);
        return { at, severity: "warning", rule: "whitespace", message: MESSAGES[kind] };
      }),
  );
}
