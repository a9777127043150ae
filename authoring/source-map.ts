// Which place in a template printed each character of a prompt. A copy marks its own text as a request's is, and is traced.
import { trace } from "../chat/trace/trace.ts";
import { literalText } from "../compiler/syntax/ast.ts";
import { stringValue } from "../compiler/syntax/literals.ts";
import { tokenize } from "../compiler/syntax/parse.ts";
import { type IToken, OpenParen, Quoted, Text } from "../compiler/syntax/tokens.ts";
import type { Request } from "../runtime/chat/request.ts";
import type { Definition, RenderOptions, Template } from "../runtime/chat/template.ts";
import { Callable } from "../runtime/extensions.ts";
import { DEFAULT_LIMITS } from "../runtime/limits.ts";
import { isString, RichText, type Str } from "../runtime/values/kinds.ts";
import { glue, rawText } from "../runtime/values/text.ts";
import { fromRequest, piecesOf, TracedText } from "../runtime/values/traced-text.ts";
import { applyEdits, type Edit, insert } from "./check/edits.ts";
import { MARK } from "./check/marks.ts";
import { outlineOf } from "./check/outline.ts";
import { withSourceToTrace } from "./check/trial.ts";
import { quote } from "./format/quote.ts";

export interface SourceMap {
  text: string;
  /** The runs of the text that are the template's own, each with an offset in its source. */
  places: { start: number; end: number; at: number }[];
}

/** A stretch of a marked text, which starts at `at` in the source. */
interface Line {
  at: number;
  length: number;
}

const AFTER_BREAK = /(?<=\n|\r(?!\n))/;
const RAW_OPENER = /^\{%[^}]*?(?:-%\}\s*|%\})/;

/** Gives all of a string that has no origin yet the offsets of `lines`. */
function marked(lines: Line[], value: unknown): unknown {
  if (value === null) return fromRequest("None", [MARK, lines[0].at]);
  if (!isString(value) || (value instanceof RichText && !(value instanceof TracedText))) return value;
  let [whole, start]: [Str, number] = ["", 0];
  for (const { end, origin } of piecesOf(value)) {
    if (origin) whole = glue(whole, (value as TracedText).cut(start, end));
    for (const { at, length } of origin ? [] : lines) {
      whole = glue(whole, fromRequest(rawText(value).slice(start, Math.min(start + length, end)), [MARK, at]));
      start += length;
    }
    start = end;
  }
  return whole;
}

/** Each run of quoted strings, by where it starts and by each opening parenthesis before it. */
function stringsIn(tokens: IToken[]): Map<number, IToken[]> {
  const strings = new Map<number, IToken[]>();
  let run: IToken[] = [];
  for (const token of tokens) {
    const isQuoted = token.tokenType === Quoted;
    if (isQuoted) run.push(token);
    else if (run.length || token.tokenType !== OpenParen) run = [];
    strings.set(token.startOffset, run);
  }
  return strings;
}

/** A string may run over several lines, and may be written as several in a row. */
function linesOfString(tokens: IToken[] = []): Line[] {
  return tokens.flatMap((token) => {
    let at = token.startOffset;
    return token.image
      .slice(1, -1)
      .split(AFTER_BREAK)
      .map((written, index) => {
        const line = { at, length: stringValue({ ...token, image: `"${written}"` }).length };
        at += written.length + Number(!index);
        return line;
      });
  });
}

/** Prints a text a line at a time. Its line breaks may have been written as CRLF. */
function textEdit({ startOffset: start, image, payload }: IToken, mark: (lines: Line[]) => string): Edit {
  const opener = RAW_OPENER.exec(image)?.[0].length ?? 0;
  const written = image.slice(opener).split(AFTER_BREAK);
  let at = start + opener;
  const prints = (payload as string).split(AFTER_BREAK).map((line, index) => {
    const print = line && `{{ ${mark([{ at, length: line.length }])}${quote(line)})) }}`;
    at += written[index].length;
    return print;
  });
  return { start, end: start + image.length, text: prints.join("") };
}

/** The edits call `MARK(number, value)`, where `marks[number]` places the value. */
function editsFor(definition: Definition): { edits: Edit[]; marks: Line[][] } {
  const { source, expressions } = outlineOf(definition);
  const tokens = tokenize(source, { ...DEFAULT_LIMITS, ...definition.limits });
  const marks: Line[][] = [];
  const mark = (lines: Line[]): string => ` ${MARK}(${marks.push(lines) - 1}, (`;
  const strings = stringsIn(tokens);
  const wrapped = expressions.filter(
    ({ node, parent }) =>
      literalText(node) ||
      (parent.kind === "print" && !source.slice(node.start, node.end).includes("self.") && node.end > node.start),
  );
  const edits = [
    ...wrapped.flatMap(({ node }) => {
      const lines = literalText(node) ? linesOfString(strings.get(node.start)) : [];
      return [insert(node.start, mark([...lines, { at: node.start, length: 1 / 0 }])), insert(node.end, "))")];
    }),
    ...tokens.filter(({ tokenType }) => tokenType === Text).map((token) => textEdit(token, mark)),
  ];
  return { edits, marks };
}

const copies = new WeakMap<Definition, Template>();

function markedCopy(definition: Definition): Template {
  const { edits, marks } = editsFor(definition);
  const source = applyEdits(definition.sources[0].source, edits);
  const globals = {
    ...definition.globals,
    [MARK]: new Callable(([number, value]) => marked(marks[number as number], value)),
  };
  return withSourceToTrace(
    { ...definition, limits: { ...definition.limits, sourceLength: source.length }, globals },
    source,
  );
}

/** For a definition's first template. */
export function mapToSource(definition: Definition, request: Request, options?: RenderOptions): SourceMap {
  const copy = copies.get(definition) ?? markedCopy(definition);
  copies.set(definition, copy);
  const { text, spans } = trace(copy, request, options);
  return {
    text,
    places: spans.flatMap(({ start, end, path }) => (path[0] === MARK ? { start, end, at: path[1] as number } : [])),
  };
}
