import type { Range } from "../../chat/trace/tracer.ts";
import type { Layout } from "./encoder.ts";
import type { TokenAt } from "./token-places.ts";

/** Labels each token that overlaps one of the ranges, which are in order. A character may take several tokens. */
export function labelTokens(
  { ids, parts }: Layout,
  ranges: Range[],
  blank: number,
  labelOf: (range: Range) => number,
): number[] {
  const labels = new Array<number>(ids.length).fill(blank);
  let next = 0;
  let base = 0;
  for (const part of parts) {
    const limit = base + part.count;
    let tokenAt: TokenAt | undefined;
    const indexAt: TokenAt = (offset, byte) => {
      tokenAt ??= part.locate(ids.slice(base, limit));
      return base + tokenAt(offset, byte);
    };
    while (next < ranges.length && ranges[next][1] <= part.start) next++;
    for (let index = next; index < ranges.length && ranges[index][0] < part.end; index++) {
      const [start, end] = ranges[index];
      const from = start <= part.start ? base : indexAt(start, "first");
      const to = end > part.end ? limit : Math.min(limit, indexAt(end - 1, "last") + 1);
      const label = labelOf(ranges[index]);
      for (let place = from; place < to; place++) labels[place] = label;
    }
    base = limit;
  }
  return labels;
}

/** 1 for each token in one of the ranges, and 0 for the rest. */
export const maskOf = (layout: Layout, ranges: Range[]): number[] => labelTokens(layout, ranges, 0, () => 1);
