import { COUNTS, type CountName } from "../dataset/counts.ts";
import type { DatasetOptions } from "../dataset/options.ts";
import type { DatasetSummary } from "../dataset/tally.ts";
import { counted } from "./counted.ts";

export function describeSummary(summary: DatasetSummary, flags: Pick<DatasetOptions, "skipBad" | "tokenize">): string {
  const { rows, skipped, lengths, rowsAtMaxLength, counts, missingColumns } = summary;
  const lines = [`Wrote ${counted(rows, "row")}.`];
  if (!lengths) return `${lines[0]}\nWarning: the input has no rows.`;
  if (skipped) lines.push(`Set ${counted(skipped, "bad row")} aside in ${flags.skipBad}.`);
  const { total, min, median, mean, percentile95, max } = lengths;
  const figures = Object.entries({ min, median, mean, "95th percentile": percentile95, max });
  const list = figures.map(([name, figure]) => `${name} ${figure.toLocaleString("en-US")}`).join(", ");
  lines.push(`${counted(total, flags.tokenize ? "token" : "character")}. In a row: ${list}.`);
  if (rowsAtMaxLength) lines.push(`${counted(rowsAtMaxLength, "row")} reached --max-length.`);
  for (const [name, [noun, line]] of Object.entries(COUNTS)) {
    const amount = counts[name as CountName];
    if (amount) lines.push(line.replace("#", counted(amount, noun)));
  }
  for (const name of missingColumns) lines.push(`Warning: no row has a value for the kept column "${name}".`);
  return lines.join("\n");
}
