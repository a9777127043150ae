import { diffArrays } from "diff";
import { commonLength } from "../../runtime/common-length.ts";

/** A run of two prompts: what both have, what only the first has, or what only the second has. */
export interface Change {
  in: "both" | "a" | "b";
  text: string;
}

/** Markers, words and single other characters. */
const UNIT = /<[^<>\s]{1,64}>|[\p{L}\p{N}_]+|[\s\S]/gu;
/** Past this many edits, all that lies between the shared start and end counts as changed. */
const MOST_EDITS = 2000;

const unitsOf = (text: string): string[] => text.match(UNIT) ?? [];

/** One replacement, between what both texts start and end with. */
function replacement(left: string[], right: string[]): Change[] {
  const start = commonLength(left, right);
  let end = 0;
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

/** The fewest units that make one text the other. */
function leastChanges(a: string, b: string): Change[] {
  const [left, right] = [unitsOf(a), unitsOf(b)];
  const parts = diffArrays(left, right, { maxEditLength: MOST_EDITS });
  if (!parts) return replacement(left, right);
  return parts.map(({ added, removed, value }) => ({ in: added ? "b" : removed ? "a" : "both", text: value.join("") }));
}

/** What each text has after a run that they share. */
type Edit = Record<Change["in"], string>;

const sizeOf = ({ a, b }: Edit): number => Math.max(a.length, b.length);

/** For a reader: a shared run that is no longer than the changes on both its sides is chance, and joins them. */
export function changesBetween(a: string, b: string): Change[] {
  if (a === b) return a ? [{ in: "both", text: a }] : [];
  const edits: Edit[] = [{ both: "", a: "", b: "" }];
  for (const change of leastChanges(a, b)) {
    if (change.in === "both") edits.push({ both: "", a: "", b: "" });
    edits[edits.length - 1][change.in] += change.text;
    while (edits.length > 1) {
      const [earlier, later] = edits.slice(-2);
      if (later.both.length > Math.min(sizeOf(earlier), sizeOf(later))) break;
      earlier.a += later.both + later.a;
      earlier.b += later.both + later.b;
      edits.pop();
    }
  }
  const changes: Change[] = [];
  for (const edit of edits) {
    const shared: Change = { in: "both", text: edit.both };
    for (const change of [shared, ...replacement(unitsOf(edit.a), unitsOf(edit.b))]) {
      const last = changes.at(-1);
      if (last?.in === change.in) last.text += change.text;
      else if (change.text) changes.push(change);
    }
  }
  return changes;
}
