import { type Node, parseTree } from "jsonc-parser";

function membersOf(json: string): Node[] {
  // Python writes these two, which the parser lacks. Numbers of their length leave every offset as it is.
  return parseTree(json.replaceAll("NaN", "111").replaceAll("Infinity", "11111111"))?.children ?? [];
}

/** The text of a valid JSON object with this as its last member, in the indent and the line ends of the others. */
export function withMember(json: string, key: string, value: unknown): string {
  const rest = withoutMember(json, key);
  const members = membersOf(rest);
  const [start, last] = [rest.indexOf("{") + 1, members.at(-1)];
  const lead = last ? rest.slice(start, members[0].offset) : "\n  ";
  const [, newline = "", indent = ""] = /(\r?\n)([ \t]*)$/.exec(lead) ?? [];
  const spelled = JSON.stringify(value, null, indent).replaceAll("\n", newline + indent);
  const member = `${newline}${indent}${JSON.stringify(key)}: ${spelled}`;
  if (!last) return `${rest.slice(0, start)}${member}\n${rest.slice(rest.lastIndexOf("}"))}`;
  const end = last.offset + last.length;
  return `${rest.slice(0, end)},${member}${rest.slice(end)}`;
}

/** The text of a valid JSON object less one key. The library's `modify` misses repeats, and the first member's indent. */
export function withoutMember(json: string, key: string): string {
  const members = membersOf(json);
  const ends = members.map(({ offset, length }) => offset + length);
  let kept = "";
  for (const [index, { offset, children }] of members.entries()) {
    // Each member but the first brings the comma and the whitespace before it.
    if (children?.[0].value !== key) kept += json.slice(kept ? ends[index - 1] : offset, ends[index]);
  }
  if (kept) return json.slice(0, members[0].offset) + kept + json.slice(ends.at(-1));
  return json.slice(0, json.indexOf("{") + 1) + json.slice(json.lastIndexOf("}"));
}
