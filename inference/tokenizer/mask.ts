import type { Range } from "../../chat/trace/tracer.ts";
import type { Part } from "./encoder.ts";

/** 1 for each token that overlaps one of the ranges, which are in order. A character may take several tokens. */
export function maskOf(parts: Part[], ranges: Range[]): number[] {
  const mask: number[] = [];
  let next = 0;
  for (const part of parts) {
    const base = mask.length;
    for (const word of part.words) for (let index = 0; index < word.length; index++) mask.push(0);
    while (next < ranges.length && ranges[next][1] <= part.start) next++;
    for (let index = next; index < ranges.length && ranges[index][0] < part.end; index++) {
      const [start, end] = ranges[index];
      const from = start <= part.start ? base : base + part.tokenAt(start, "first");
      mask.fill(1, from, end > part.end ? mask.length : base + part.tokenAt(end - 1, "last") + 1);
    }
  }
  return mask;
}
