import type { Range } from "../../chat/trace/tracer.ts";
import type { Part } from "./encoder.ts";

/**
 * 1 for each token with a character in one of the ranges, which are in order. A range's last character may take
 * several tokens: `lastByte` says up to which of them the range reaches.
 */
export function maskOf(text: string, parts: Part[], ranges: Range[], lastByte: "first" | "last"): number[] {
  const mask: number[] = [];
  let next = 0;
  for (const part of parts) {
    const base = mask.length;
    for (const word of part.words) for (let index = 0; index < word.length; index++) mask.push(0);
    while (next < ranges.length && ranges[next][1] <= part.start) next++;
    for (let index = next; index < ranges.length && ranges[index][0] < part.end; index++) {
      const [start, end] = ranges[index];
      const isPair = (text.codePointAt(end - 2) ?? 0) > 0xffff;
      const last = end - (isPair && lastByte === "first" ? 2 : 1);
      const from = start <= part.start ? base : base + part.tokenAt(start, "first");
      mask.fill(1, from, end > part.end ? mask.length : base + part.tokenAt(last, lastByte) + 1);
    }
  }
  return mask;
}
