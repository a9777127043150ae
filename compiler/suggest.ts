/** Edits between two words, where swapping neighbours counts as one. */
export function distance(a: string, b: string): number {
  const rows: number[][] = [];
  for (let i = 0; i <= a.length; i++) {
    rows.push([i]);
    for (let j = 1; j <= b.length; j++) {
      const swapped = i > 1 && j > 1 && a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1];
      const replaced = i ? rows[i - 1][j - 1] + Number(a[i - 1] !== b[j - 1]) : j;
      const dropped = i ? rows[i - 1][j] + 1 : j;
      rows[i].push(Math.min(replaced, dropped, rows[i][j - 1] + 1, swapped ? rows[i - 2][j - 2] + 1 : replaced));
    }
  }
  return rows[a.length][b.length];
}

/** A sentence that names the closest of `known`, or nothing if none is close. */
export function suggestion(name: string, known: string[]): string {
  let best = "";
  let reach = name.length > 4 ? 3 : 2;
  for (const candidate of known) {
    if (Math.abs(candidate.length - name.length) >= reach) continue;
    const edits = distance(name.toLowerCase(), candidate);
    if (edits < reach) [best, reach] = [candidate, edits];
  }
  return best && `. Did you mean "${best}"?`;
}
