// Which place in a template printed each character of a prompt. A copy marks its own text as a request's is, and is traced.
import { trace } from "../chat/trace/trace.ts";
import { literalText } from "../compiler/syntax/ast.ts";
import { tokenize } from "../compiler/syntax/parse.ts";
import { Text } from "../compiler/syntax/tokens.ts";
import type { Request } from "../runtime/chat/request.ts";
import type { Definition, RenderOptions } from "../runtime/chat/template.ts";
import { Callable } from "../runtime/extensions.ts";
import { DEFAULT_LIMITS } from "../runtime/limits.ts";
import { isString, RichText, type Str } from "../runtime/values/kinds.ts";
import { glue, rawText } from "../runtime/values/text.ts";
import { fromRequest, piecesOf, TracedText } from "../runtime/values/traced-text.ts";
import { applyEdits, type Edit, insert } from "./check/edits.ts";
import { MARK } from "./check/marks.ts";
import { outlineOf } from "./check/outline.ts";
import { withSource } from "./check/trial.ts";
import { quote } from "./format/quote.ts";

export interface SourceMap {
  text: string;
  /** The runs of the text that are the template's own, each with an offset in its source. */
  places: { start: number; end: number; at: number }[];
}

/** Gives `at` as the origin of all of a string that has none yet. */
function marked(at: number, value: unknown): unknown {
  if (value === null) return fromRequest("None", [MARK, at]);
  if (!isString(value) || (value instanceof RichText && !(value instanceof TracedText))) return value;
  let [whole, start]: [Str, number] = ["", 0];
  for (const { end, origin } of piecesOf(value)) {
    whole = glue(
      whole,
      origin ? (value as TracedText).cut(start, end) : fromRequest(rawText(value).slice(start, end), [MARK, at]),
    );
    start = end;
  }
  return whole;
}

function editsFor(definition: Definition): Edit[] {
  const { source, expressions } = outlineOf(definition);
  const wrapped = expressions.filter(
    ({ node, parent }) =>
      literalText(node) ||
      (parent.kind === "print" && !source.slice(node.start, node.end).includes("self.") && node.end > node.start),
  );
  const texts = tokenize(source, { ...DEFAULT_LIMITS, ...definition.limits }).filter(
    ({ tokenType }) => tokenType === Text,
  );
  return [
    ...wrapped.flatMap(({ node }) => [insert(node.start, ` ${MARK}(${node.start}, (`), insert(node.end, "))")]),
    ...texts.map(({ startOffset: start, image, payload }) => {
      let at = start + Math.max(image.indexOf(payload.split("\n")[0]), 0);
      const prints = (payload as string).split(/(?<=\n)/).map((line) => {
        const print = line && `{{ ${MARK}(${at}, ${quote(line)}) }}`;
        at += line.length;
        return print;
      });
      return { start, end: start + image.length, text: prints.join("") };
    }),
  ];
}

/** For a definition's first template. */
export function mapToSource(definition: Definition, request: Request, options?: RenderOptions): SourceMap {
  const source = applyEdits(definition.sources[0].source, editsFor(definition));
  const globals = { ...definition.globals, [MARK]: new Callable(([at, value]) => marked(at as number, value)) };
  const copy = withSource(
    { ...definition, limits: { ...definition.limits, sourceLength: source.length }, globals },
    source,
  );
  const { text, spans } = trace(copy, request, options);
  return {
    text,
    places: spans.flatMap(({ start, end, path }) => (path[0] === MARK ? { start, end, at: path[1] as number } : [])),
  };
}
