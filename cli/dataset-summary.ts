import { COUNTS, type CountName } from "../dataset/counts.ts";
import { type DatasetOptions, onlyShows } from "../dataset/options.ts";
import type { DatasetSummary } from "../dataset/tally.ts";
import { counted } from "./counted.ts";

export function describeSummary(summary: DatasetSummary, flags: DatasetOptions): string {
  const { rows, skipped, lengths, counts, missingColumns } = summary;
  const lines = [`${onlyShows(flags) ? "Showed" : "Wrote"} ${counted(rows, "row")}.`];
  if (!lengths && counts.droppedLong) return `${lines[0]}\nWarning: every row is longer than --max-length.`;
  if (!lengths) return `${lines[0]}\nWarning: the input has no rows.`;
  if (skipped) lines.push(`Set ${counted(skipped, "bad row")} aside in ${flags.skipBad}.`);
  const { total, min, median, mean, percentile95, max } = lengths;
  const figures = Object.entries({ min, median, mean, "95th percentile": percentile95, max });
  const list = figures.map(([name, figure]) => `${name} ${figure.toLocaleString("en-US")}`).join(", ");
  lines.push(`${counted(total, flags.tokenize ? "token" : "character")}. In a row: ${list}.`);
  for (const [name, [noun, line]] of Object.entries(COUNTS)) {
    const amount = counts[name as CountName];
    if (amount) lines.push(line.replace("#", counted(amount, noun)));
  }
  for (const name of missingColumns) lines.push(`Warning: no row has a value for the kept column "${name}".`);
  return lines.join("\n");
}
