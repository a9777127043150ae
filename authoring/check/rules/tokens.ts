// Text that is spelt like the tokenizer's control tokens, and isn't one.
import { markersIn } from "../../../chat/probe/markers.ts";
import type { PromptTokenizer } from "../../../inference/tokenizer/chat-tokenizer.ts";
import type { Request } from "../../../runtime/chat/request.ts";
import type { Diagnostic } from "../finding.ts";
import type { Subject } from "../subject.ts";
import { literalsIn } from "../words.ts";
import { Dictionary } from "./near-misses.ts";

const MOST_REPORTED = 20;

/** The brackets around a marker's name, such as `<|` and `|>`. */
const shapeOf = (marker: string): string => marker.replace("/", "").replace(/[\p{L}\p{N}](?:.*[\p{L}\p{N}])?/su, " ");

export function tokenDiagnostics(subject: Subject, { vocabulary }: PromptTokenizer): Diagnostic[] {
  // Plain brackets are ordinary text too, as in <tool_call> and [1].
  const shapes = new Set(
    vocabulary.added
      .filter(({ control }) => control)
      .map(({ content }) => shapeOf(content))
      .filter((shape) => shape.length > 3),
  );
  const tokens = new Dictionary(vocabulary.added.map(({ content }) => content).filter((content) => content.length > 5));
  const textOf = (request: Request): string =>
    typeof subject.outcome(request) === "string" ? String(subject.outcome(request)) : "";
  const spelt = literalsIn(subject.outline).flatMap(({ text, at }) =>
    markersIn(text).map((marker) => ({ marker, at })),
  );
  const printed = subject.samples.flatMap((request) => markersIn(textOf(request)));
  const unknown = [...new Set([...spelt.map(({ marker }) => marker), ...printed])].filter(
    (marker) => vocabulary.idOf(marker) === undefined && (shapes.has(shapeOf(marker)) || tokens.near(marker).length),
  );
  return unknown.slice(0, MOST_REPORTED).map((marker) => {
    const request = subject.proof((one) => textOf(one).includes(marker));
    const literal = spelt.find((one) => one.marker === marker);
    const at = literal
      ? Math.max(subject.outline.source.indexOf(marker, literal.at), literal.at)
      : request && subject.placeOf(request, (text) => text.indexOf(marker));
    const [meant] = tokens.near(marker);
    const message = `${marker} isn't in the tokenizer's vocabulary, so the model sees it in pieces${meant ? `. Did you mean ${meant}?` : ""}`;
    return { at: at ?? 0, severity: "warning", rule: "unknown-token", message, request };
  });
}
