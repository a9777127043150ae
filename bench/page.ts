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

/** What stands above the sections of the written page. */
export const OPENING: string = `# Benchmark

This page compares chatc's speed, memory and size with those of its peers. Each section says what was measured, gives a
table, and ends with the findings. Start from what you want to know:

- **How fast is a prompt rendered?** See [applying a template](#applying-a-template), also
  [against hand-written code](#against-hand-written-code).
- **What does chatc add to an app?** See [compiling](#compiling), [starting](#starting) and [module size](#module-size).
- **How fast does it tokenize?** See [chats](#from-messages-to-token-ids),
  [unseen text](#unseen-text-against-the-fastest-tokenizers) and [rollouts](#going-on-in-token-ids).
- **How fast is training data prepared?** See [datasets](#datasets) and [datasets with masks](#datasets-with-masks).
- **How fast does it generate?** See [the engine](#the-engine) beside llama.cpp,
  [long contexts and many clients](#long-contexts-and-many-clients), [ONNX exports](#generating-from-an-onnx-export),
  [speculation](#speculation), [constraints](#constrained-decoding), [images](#images) and [browsers](#in-a-browser).
- **What do smaller weights cost in quality?** See [quantization](#quantization).
- **What happens with hostile or huge input?** See [runaway templates](#runaway-templates) and
  [ten times the input](#ten-times-the-input).
`;

/** The machine, and the method that all measures share. */
export function conditionsOf(rounds: number): string {
  const machine = `${cpus()[0]?.model ?? process.arch}, ${availableParallelism()} cores, Node ${process.versions.node}`;
  return `Measured by \`npm run bench\` on ${machine}.
The contenders take turns, ${rounds} each, and the median turn counts. Their outputs are compared before they are timed. The input
changes from call to call and every string is flattened, so that no work is skipped. Each section runs in a process of its own.
`;
}

/** A report as Markdown that also reads well in a terminal. */
export function sectionOf({ title, method, table, findings, chart }: Report, chartFile?: string): string {
  const image = chart && chartFile ? [`![${chart.title}](${chartFile})`] : [];
  const list = findings.map((finding) => `- ${finding}`).join("\n");
  return `${[`## ${title}`, method, ...image, tableOf(table), list].join("\n\n")}\n`;
}
