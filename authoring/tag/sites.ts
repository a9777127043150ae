// A template's statements with their places in its source, and how to put tags around them without moving any whitespace.
import { bodiesOf, raisesException, type Statement } from "../../compiler/syntax/ast.ts";
import { parse, tokenize } from "../../compiler/syntax/parse.ts";
import { BlockClose, BlockOpen, type IToken, PrintClose, PrintOpen, Text } from "../../compiler/syntax/tokens.ts";
import type { Limits } from "../../runtime/limits.ts";

/** A statement that runs outside any macro or captured block. Only there does transformers get a tag's offsets right. */
export interface Site {
  node: Statement;
  tokens: IToken[];
  start: number;
  /** Before any whitespace that the statement, or the tag after it, strips. */
  end: number;
  /** Whether it is bare text, with no tag at either end. */
  isText: boolean;
  isInLoop: boolean;
  bodies: Site[][];
}

export interface Layout {
  source: string;
  tokens: IToken[];
  top: Site[];
  all: Site[];
}

export function prints(node: Statement): boolean {
  if (node.kind === "macro" || (node.kind === "capture" && node.target) || raisesException(node)) return false;
  return ["text", "print", "capture", "callBlock"].includes(node.kind) || bodiesOf(node).flat().some(prints);
}

/** Jinja holds back the output of a recursive loop or a block, as it does a macro's. */
const printsInPlace = (node: Statement): boolean =>
  node.kind === "if" || (node.kind === "for" && !node.recursive) || (node.kind === "with" && !node.isBlock);

function textEnd({ startOffset, image, payload }: IToken): number {
  let end = 0;
  for (let count = 0; count < payload.length; count++) end += image.startsWith("\r\n", end) ? 2 : 1;
  return startOffset + end;
}

export function layoutOf(source: string, limits: Limits): Layout {
  const tokens = tokenize(source, limits);
  const all: Site[] = [];
  let next = 0;
  const skipEmptyText = (): void => {
    while (tokens[next]?.tokenType === Text && !tokens[next].payload) next++;
  };
  const skipTag = (): void => {
    while (![Text, PrintClose, BlockClose].includes(tokens[next++].tokenType));
  };
  function read(node: Statement, isInLoop: boolean, isDirect: boolean): Site {
    skipEmptyText();
    const first = next;
    skipTag();
    const bodies: Site[][] = [];
    for (const body of bodiesOf(node)) {
      // The last body of an `if` or a `for` is its `else`, which may be missing.
      if (tokens[next - 2].image.startsWith("end") && bodies.length && tokens[next - 3].tokenType === BlockOpen) break;
      const loops = isInLoop || (node.kind === "for" && body === node.body);
      bodies.push(body.map((inner) => read(inner, loops, isDirect && printsInPlace(node))));
      skipEmptyText();
      skipTag();
    }
    const last = tokens[next - 1];
    const isText = last.tokenType === Text && !last.image.startsWith("{%");
    const end = isText ? textEnd(last) : last.startOffset + last.image.trimEnd().length;
    const own = tokens.slice(first, next);
    const site = {
      node,
      tokens: own,
      start: own[0].startOffset,
      end,
      isText,
      isInLoop,
      bodies: printsInPlace(node) ? bodies : [],
    };
    if (isDirect) all.push(site);
    return site;
  }
  return { source, tokens, top: parse(source, limits).map((node) => read(node, false, true)), all };
}

/** The line break and indent before a tag that starts its line. */
export function lineStartOf(source: string, { start, isText }: Site): string {
  let from = start;
  while (source[from - 1] === " " || source[from - 1] === "\t") from--;
  if (isText || (from > 0 && source[from - 1] !== "\n")) return "";
  return (source.includes("\r\n") ? "\r\n" : "\n") + source.slice(from, start);
}

/** The opener for a block tag at a site's start, which strips just what the site did. */
export function openerBefore(source: string, site: Site): string {
  if (site.isText) return "{%";
  const mark = source[site.start + 2];
  if (mark === "-" || mark === "+") return `{%${mark}`;
  return site.tokens[0].tokenType === PrintOpen && /[^\r\n]$/.test(lineStartOf(source, site)) ? "{%+" : "{%";
}

/** The closer for a block tag at a site's start, which strips nothing from the site. */
export const closerBefore = (source: string, { start }: Site): string => (/[\r\n]/.test(source[start]) ? "+%}" : "%}");

/** The opener for a block tag at a site's end, which strips nothing from the site. */
export function openerAfter({ node, isText }: Site): string {
  if (!isText || node.kind !== "text") return "{%";
  // A brace that ends the text would join the tag's own.
  if (node.text.endsWith("{")) return " {%-";
  return /(?:^|\n)[^\S\n]+$/.test(node.text) ? "{%+" : "{%";
}

/** The closer for a block tag at a site's end, which strips just what was stripped there. */
export function closerAfter(source: string, { end, isText, tokens }: Site): string {
  if (isText) return end < tokens[0].startOffset + tokens[0].image.length ? "-%}" : "%}";
  const mark = source[end - 3];
  if (mark === "-" || source[end - 2] === "%") return mark === "-" || mark === "+" ? `${mark}%}` : "%}";
  return /^[\r\n]/.test(source[end] ?? "") && !/^\s*\{[{%#]-/.test(source.slice(end, end + 256)) ? "+%}" : "%}";
}

export const sourceOf = (source: string, tokens: IToken[]): string =>
  source.slice(tokens[0].startOffset, tokens[tokens.length - 1].startOffset + tokens[tokens.length - 1].image.length);
