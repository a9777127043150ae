// Cuts a prompt into runs that each have one origin.
import type { Explanation } from "../../authoring/explain.ts";
import type { SourceMap } from "../../authoring/source-map.ts";
import { describePath } from "../../chat/model/chat.ts";

export interface Segment {
  text: string;
  /** The request's field that it came from, if any. */
  field?: string;
  /** Otherwise, where the template has it. */
  line?: number;
  isControl: boolean;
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
  const controls = explained.controlTokens.map(([start, end]) => ({ start, end }));
  const edges = [spans, places, controls].flat().flatMap(({ start, end }) => [start, end]);
  const cuts = [...new Set([0, ...edges.filter((edge) => edge < length), length])].sort((a, b) => a - b);
  const [spanAt, placeAt, controlAt] = [walker(spans), walker(places), walker(controls)];
  const lines = new Map<number, number>();
  function lineOf(at: number): number {
    if (!lines.has(at)) lines.set(at, source.slice(0, at).split(/\r\n?|\n/).length);
    return lines.get(at) as number;
  }
  return cuts.slice(0, -1).map((start, index) => {
    const [span, place] = [spanAt(start), placeAt(start)];
    return {
      text: text.slice(start, cuts[index + 1]),
      field: span && describePath(span.path),
      line: place && lineOf(place.at),
      isControl: Boolean(controlAt(start)),
    };
  });
}
