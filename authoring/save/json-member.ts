const STRING = /"[^"\\]*(?:\\.[^"\\]*)*"/;
const STRUCTURE = new RegExp(`${STRING.source}|[{}[\\],]`, "g");

/** The text of a valid JSON object less one key. The rest is never parsed, so its spelling and layout stay. */
export function withoutMember(json: string, key: string): string {
  const edges: number[] = [];
  let depth = 0;
  for (const { 0: mark, index } of json.matchAll(STRUCTURE)) {
    if (mark === "{" || mark === "[") depth++;
    if (depth === 1 && mark[0] !== '"') edges.push(index);
    if (mark === "}" || mark === "]") depth--;
  }
  const members = edges.slice(1).map((end, index) => json.slice(edges[index] + 1, end));
  const kept = members.filter((member) => JSON.parse(STRING.exec(member)?.[0] ?? "null") !== key);
  // The whitespace inside the braces belongs to them, not to the first and last members.
  const inside = members.join(",");
  const before = inside.slice(0, inside.length - inside.trimStart().length);
  const after = inside.slice(inside.trimEnd().length);
  const rest = kept.join(",").trim();
  return json.slice(0, edges[0] + 1) + (rest && before + rest + after) + json.slice(edges.at(-1));
}
