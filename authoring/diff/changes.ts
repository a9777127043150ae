import { diffArrays } from "diff";

/** A run of two prompts: what both have, what only the first has, or what only the second has. */
export interface Change {
  in: "both" | "a" | "b";
  text: string;
}

/** Markers, words and single other characters. */
const UNIT = /<[^<>\s]{1,64}>|[\p{L}\p{N}_]+|[\s\S]/gu;
/** Past this many edits, all that lies between the shared start and end counts as changed. */
const MOST_EDITS = 2000;

export function changesBetween(a: string, b: string): Change[] {
  const [left, right]: string[][] = [a, b].map((text) => text.match(UNIT) ?? []);
  const parts = diffArrays(left, right, { maxEditLength: MOST_EDITS });
  if (parts)
    return parts.map(({ added, removed, value }) => ({
      in: added ? "b" : removed ? "a" : "both",
      text: value.join(""),
    }));
  let [start, end] = [0, 0];
  while (start < left.length && left[start] === right[start]) start++;
  while (start + end < Math.min(left.length, right.length) && left.at(-1 - end) === right.at(-1 - end)) end++;
  const middle = (units: string[]): string => units.slice(start, units.length - end).join("");
  const changes: Change[] = [
    { in: "both", text: left.slice(0, start).join("") },
    { in: "a", text: middle(left) },
    { in: "b", text: middle(right) },
    { in: "both", text: left.slice(left.length - end).join("") },
  ];
  return changes.filter(({ text }) => text);
}
