// Cuts a prompt into runs that each have one origin.
import type { Explanation } from "../../authoring/explain.ts";
import type { SourceMap } from "../../authoring/source-map.ts";
import { describePath } from "../../chat/model/chat.ts";

export interface Segment {
  text: string;
  /** The request's field that it came from, if any. */
  field?: string;
  /** The line of the template that printed it, unless it is one of the request's strings. */
  line?: number;
  /** Set in a control token. A "typed" one is by an author who may not write it. */
  token?: "control" | "typed";
}

/** Finds the range that holds an offset, for offsets that only grow. */
function walker<Range extends { start: number; end: number }>(ranges: Range[]): (offset: number) => Range | undefined {
  let next = 0;
  return (offset) => {
    while (ranges[next]?.end <= offset) next++;
    return ranges[next]?.start <= offset ? ranges[next] : undefined;
  };
}

export function segmentsOf(
  explained: Explanation,
  places: SourceMap["places"],
  source: string,
  length: number,
): Segment[] {
  const { text, spans } = explained;
  const typed = new Set(explained.typedTokens.map(([start]) => start));
  const controls = explained.controlTokens.map(([start, end]) => ({ start, end }));
  const edges = [spans, places, controls].flat().flatMap(({ start, end }) => [start, end]);
  const cuts = [...new Set([0, ...edges.filter((edge) => edge < length), length])].sort((a, b) => a - b);
  const [spanAt, placeAt, controlAt] = [walker(spans), walker(places), walker(controls)];
  const lines = new Uint32Array(source.length + 1);
  let at = 0;
  for (const [index, line] of source.split(/(?<=\n|\r(?!\n))/).entries()) {
    lines.fill(index + 1, at, at + line.length);
    at += line.length;
  }
  return cuts.slice(0, -1).map((start, index) => {
    const [span, place, control] = [spanAt(start), placeAt(start), controlAt(start)];
    return {
      text: text.slice(start, cuts[index + 1]),
      field: span && describePath(span.path),
      line: place && lines[place.at],
      token: control && (typed.has(control.start) ? "typed" : "control"),
    };
  });
}
