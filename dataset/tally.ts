import { addCounts, type Counts } from "./counts.ts";
import type { RowOptions } from "./options.ts";
import type { ConvertedBatch } from "./protocol.ts";

export interface DatasetSummary {
  rows: number;
  skipped: number;
  /** Why rows were set aside, with how many each, from the commonest cause down. */
  causes: [cause: string, rows: number][];
  /** Of the rows written, in tokens or in UTF-16 units. Absent if there are none. */
  lengths?: Record<"total" | "min" | "median" | "mean" | "percentile95" | "max", number>;
  counts: Counts;
  /** The kept columns that no row had. */
  missingColumns: string[];
}

/** Past this many, a cause that is new is not told apart, so that memory doesn't grow with the rows. */
const MOST_CAUSES = 200;

/** A bad row's report without what differs from row to row: places, numbers and quoted texts. */
const causeOf = (report: string): string =>
  report
    .split("\n")[0]
    .replace(/"(?:[^"\\]|\\.)*"/g, (quoted) => (/^"[a-z_]+"$/.test(quoted) ? quoted : '"…"'))
    .replace(/\[\d+\]/g, "[…]")
    .replace(/the call of [^\s(]+/, "a call")
    .slice(0, 300);

/** What a run has done so far. */
export class Tally {
  rows = 0;
  skipped = 0;
  private total = 0;
  private readonly counts: Counts = {};
  /** Exact percentiles, in memory that doesn't grow with the rows. */
  private readonly rowsByLength = new Map<number, number>();
  private readonly rowsByCause = new Map<string, number>();
  private readonly missingColumns: Set<string>;

  constructor(options: RowOptions) {
    this.missingColumns = new Set(options.keep);
  }

  add({ lengths, badRows, counts, foundColumns }: ConvertedBatch): void {
    this.rows += lengths.length;
    this.skipped += badRows.length;
    for (const row of badRows) {
      const cause = causeOf(row.cause);
      const earlier = this.rowsByCause.get(cause) ?? 0;
      if (earlier || this.rowsByCause.size < MOST_CAUSES) this.rowsByCause.set(cause, earlier + 1);
    }
    addCounts(this.counts, counts);
    for (const length of lengths) {
      this.total += length;
      this.rowsByLength.set(length, (this.rowsByLength.get(length) ?? 0) + 1);
    }
    for (const name of foundColumns) this.missingColumns.delete(name);
  }

  private lengths(): DatasetSummary["lengths"] {
    const { rows, total } = this;
    if (!rows) return undefined;
    const sorted = [...this.rowsByLength].sort(([left], [right]) => left - right);
    const percentile = (share: number): number => {
      let seen = 0;
      for (const [length, count] of sorted) {
        seen += count;
        if (seen >= share * rows) return length;
      }
      return 0;
    };
    const [min, median, percentile95, max] = [0, 0.5, 0.95, 1].map(percentile);
    return { total, min, median, mean: Math.round(total / rows), percentile95, max };
  }

  summary(): DatasetSummary {
    return {
      rows: this.rows,
      skipped: this.skipped,
      causes: [...this.rowsByCause].sort(([, left], [, right]) => right - left),
      lengths: this.lengths(),
      counts: this.counts,
      missingColumns: [...this.missingColumns],
    };
  }
}
