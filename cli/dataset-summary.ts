import { COUNTS, type CountName } from "../dataset/counts.ts";
import { type DatasetOptions, onlyShows } from "../dataset/options.ts";
import type { DatasetSummary } from "../dataset/tally.ts";
import { counted } from "./counted.ts";

const SHOWN_CAUSES = 10;

export function describeSummary(summary: DatasetSummary, flags: DatasetOptions): string {
  const { rows, skipped, causes, lengths, counts, missingColumns } = summary;
  const lines = [`${onlyShows(flags) ? "Showed" : "Wrote"} ${counted(rows, "row")}.`];
  if (!lengths && counts.droppedLong) return `${lines[0]}\nWarning: every row is longer than --max-length.`;
  if (!lengths) return `${lines[0]}\nWarning: the input has no rows.`;
  if (skipped) lines.push(`Set ${counted(skipped, "bad row")} aside in ${flags.skipBad}.`);
  const shown = causes.slice(0, SHOWN_CAUSES);
  for (const [cause, amount] of shown) lines.push(`  ${counted(amount, "row")}: ${cause}`);
  const others = shown.reduce((left, [, amount]) => left - amount, skipped);
  if (others) lines.push(`  ${counted(others, "row")}: other causes`);
  const { total, min, median, mean, percentile95, max } = lengths;
  const figures = Object.entries({ min, median, mean, "95th percentile": percentile95, max });
  const list = figures.map(([name, figure]) => `${name} ${figure.toLocaleString("en-US")}`).join(", ");
  lines.push(`${counted(total, flags.tokenize ? "token" : "character")}. In a row: ${list}.`);
  for (const [name, [noun, line]] of Object.entries(COUNTS)) {
    const amount = counts[name as CountName];
    if (amount) lines.push(line.replace("#", counted(amount, noun)));
  }
  if (counts.otherAutoIds) {
    const share = `${counts.otherAutoIds.toLocaleString("en-US")} of ${counted(counts.comparedIds ?? 0, "row")}`;
    const sample = counts.comparedIds === rows ? "" : " that were compared";
    lines.push(`Warning: AutoTokenizer would give other ids for ${share}${sample}. For its ids, add --auto-tokenizer.`);
  }
  for (const name of missingColumns) lines.push(`Warning: no row has a value for the kept column "${name}".`);
  return lines.join("\n");
}
