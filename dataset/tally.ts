import type { Converted, DatasetFlags } from "./protocol.ts";

export const counted = (count: number, noun: string): string =>
  `${count.toLocaleString("en-US")} ${noun}${count === 1 ? "" : "s"}`;

/** What a run has done so far. */
export class Tally {
  rows = 0;
  skipped = 0;
  private total = 0;
  /** How many rows have each length: exact percentiles, in memory that doesn't grow with the rows. */
  private readonly counts = new Map<number, number>();
  private readonly missing: Set<string>;

  constructor(private readonly flags: DatasetFlags) {
    this.missing = new Set(flags.keep);
  }

  add({ lengths, bad, found }: Converted): void {
    this.rows += lengths.length;
    this.skipped += bad.length;
    for (const length of lengths) {
      this.total += length;
      this.counts.set(length, (this.counts.get(length) ?? 0) + 1);
    }
    for (const name of found) this.missing.delete(name);
  }

  private describeLengths(): string {
    const sorted = [...this.counts].sort(([left], [right]) => left - right);
    const percentile = (share: number): number => {
      let seen = 0;
      for (const [length, count] of sorted) {
        seen += count;
        if (seen >= share * this.rows) return length;
      }
      return 0;
    };
    const figures = {
      min: percentile(0),
      median: percentile(0.5),
      mean: Math.round(this.total / this.rows),
      "95th percentile": percentile(0.95),
      max: percentile(1),
    };
    const list = Object.entries(figures).map(([name, figure]) => `${name} ${figure.toLocaleString("en-US")}`);
    return `${counted(this.total, this.flags.tokenize ? "token" : "character")}. In a row: ${list.join(", ")}.`;
  }

  summary(): string {
    const { skipBad, maxLength } = this.flags;
    const lines = [`Wrote ${counted(this.rows, "row")}.`];
    if (!this.rows) lines.push("Warning: the input has no rows.");
    if (this.skipped) lines.push(`Set ${counted(this.skipped, "bad row")} aside in ${skipBad}.`);
    if (this.rows) {
      lines.push(this.describeLengths());
      const full = maxLength && this.counts.get(maxLength);
      if (full) lines.push(`${counted(full, "row")} reached --max-length.`);
      for (const name of this.missing) lines.push(`Warning: no row has a value for the kept column "${name}".`);
    }
    return lines.join("\n");
  }
}
