import { parseTree } from "jsonc-parser";

/** The text of a valid JSON object less one key. The library's `modify` misses repeats, and the first member's indent. */
export function withoutMember(json: string, key: string): string {
  // Python writes these two, which the parser lacks. Numbers of their length leave every offset as it is.
  const standard = json.replaceAll("NaN", "111").replaceAll("Infinity", "11111111");
  const members = parseTree(standard)?.children ?? [];
  const ends = members.map(({ offset, length }) => offset + length);
  let kept = "";
  for (const [index, { offset, children }] of members.entries()) {
    // Each member but the first brings the comma and the whitespace before it.
    if (children?.[0].value !== key) kept += json.slice(kept ? ends[index - 1] : offset, ends[index]);
  }
  if (kept) return json.slice(0, members[0].offset) + kept + json.slice(ends.at(-1));
  return json.slice(0, json.indexOf("{") + 1) + json.slice(json.lastIndexOf("}"));
}
