import { availableParallelism, cpus } from "node:os";
import type { Report } from "./measure.ts";

function tableOf(rows: string[][]): string {
  const widths = rows[0].map((_, column) => Math.max(4, ...rows.map((row) => row[column].length)));
  const rule = widths.map((width, column) => (column ? ":".padStart(width, "-") : "-".repeat(width)));
  const padded = (cell: string, column: number): string => cell[column ? "padStart" : "padEnd"](widths[column]);
  return rows
    .toSpliced(1, 0, rule)
    .map((row) => `| ${row.map(padded).join(" | ")} |`)
    .join("\n");
}

export function headingOf(rounds: number): string {
  const machine = `${cpus()[0]?.model ?? process.arch}, ${availableParallelism()} cores, Node ${process.versions.node}`;
  return `# Benchmark

Written by \`npm run bench\` on ${machine}.
Contenders take ${rounds} turns each, interleaved, and the median turn counts. Outputs are compared first, the input
changes from call to call, and every string is flattened. Each section is measured in a process of its own.
`;
}

/** A report as Markdown that also reads well in a terminal. */
export function sectionOf({ title, method, table, findings, chart }: Report, chartFile?: string): string {
  const image = chart && chartFile ? [`![${chart.title}](${chartFile})`] : [];
  const list = findings.map((finding) => `- ${finding}`).join("\n");
  return `${[`## ${title}`, method, ...image, tableOf(table), list].join("\n\n")}\n`;
}
