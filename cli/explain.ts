// Lays a prompt out in rows: where each part came from, then the part with nothing left invisible.
import type { Explanation } from "../authoring/explain.ts";
import { describePath } from "../chat/model/chat.ts";
import type { Span } from "../chat/trace/tracer.ts";
import { painter } from "./colour.ts";

/** Terminal styles, by their SGR codes. Each source of data takes the next colour. */
const COLOURS = ["32", "36", "35", "33", "34"];
const DIM = "2";
const TRAINED = "7;32";
const TOKEN = "1";
const TYPED_TOKEN = "1;7;31";

const SYMBOLS: Record<string, string> = { " ": "·", "\n": "↵", "\t": "→", "\r": "␍" };
// The symbols themselves are spelled out too, so that none is ambiguous. No control character reaches the terminal.
const HIDDEN = /[\p{C}\p{Z}·↵→␍⟦⟧]/gu;
const WIDEST_LABEL = 40;

export function visible(text: string): string {
  return text.replace(HIDDEN, (character) => SYMBOLS[character] ?? `\\u{${character.codePointAt(0)?.toString(16)}}`);
}

/** The spans, and between them the template's own text, which has an empty path. */
function withGaps(spans: Span[], length: number): Span[] {
  const gapBefore = (index: number): Span => ({
    start: spans[index - 1]?.end ?? 0,
    end: spans[index]?.start ?? length,
    path: [],
  });
  const all = [...spans.flatMap((span, index) => [gapBefore(index), span]), gapBefore(spans.length)];
  return all.filter(({ start, end }) => start < end);
}

/** Cuts each span where `flags` changes. */
function splitBy(spans: Span[], flags: Uint8Array): Span[] {
  return spans.flatMap(({ start, end, path }) => {
    const starts = [start];
    for (let offset = start + 1; offset < end; offset++) if (flags[offset] !== flags[offset - 1]) starts.push(offset);
    return starts.map((from, index) => ({ start: from, end: starts[index + 1] ?? end, path }));
  });
}

export function layOutExplanation(
  { text, spans, controlTokens, typedTokens, trained }: Explanation,
  colour: boolean,
): string {
  const paint = painter(colour);
  const inToken = new Uint8Array(text.length);
  for (const [start, end] of controlTokens) inToken.fill(1, start, end);
  const inTypedToken = new Uint8Array(text.length);
  for (const [start, end] of typedTokens) inTypedToken.fill(1, start, end);
  const [opens, closes] = [0, 1].map((side) => new Set(controlTokens.map((range) => range[side])));

  function show(start: number, end: number, style: string): string {
    let shown = "";
    for (let from = start, to = start + 1; from < end; to++) {
      if (to < end && !opens.has(to) && !closes.has(to)) continue;
      const part = (opens.has(from) ? "⟦" : "") + visible(text.slice(from, to)) + (closes.has(to) ? "⟧" : "");
      shown += paint(inTypedToken[from] ? TYPED_TOKEN : inToken[from] ? TOKEN : style, part);
      from = to;
    }
    return shown;
  }

  const isTrained = new Uint8Array(text.length);
  for (const [start, end] of trained ?? []) isTrained.fill(1, start, end);
  const parts = splitBy(withGaps(spans, text.length), isTrained);
  const labels = parts.map(({ path }) => (path.length ? visible(describePath(path)) : "(template)"));
  const width = labels.reduce((most, { length }) => Math.max(most, Math.min(length, WIDEST_LABEL)), 0);
  const styles = new Map<string, string>();
  let output = "";
  for (const [index, { start, end, path }] of parts.entries()) {
    const source = path.slice(0, 2).join();
    const style = styles.get(source) ?? (source && COLOURS[styles.size % COLOURS.length]);
    styles.set(source, style);
    const use = !trained ? "" : isTrained[start] ? `${paint(TRAINED, "trained")}   ` : `${paint(DIM, "untrained")} `;
    let from = start;
    for (const line of text.slice(start, end).split(/(?<=\n)/)) {
      const label = (from === start ? labels[index] : "").padEnd(width);
      output += `${use}${paint(style || DIM, label)} ${paint(DIM, "│")} ${show(from, from + line.length, style)}\n`;
      from += line.length;
    }
  }
  return output;
}
