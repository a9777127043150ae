import { execFileSync } from "node:child_process";
import { RUNAWAYS } from "../../conformance/runaways.ts";
import { duration } from "../figures.ts";
import type { Measure } from "../measure.ts";

interface Run {
  name: string;
  kind: string;
  milliseconds: number;
  megabytes: number;
}

const SHOWN = 3;
const SCRIPT = `
import { readFileSync } from "node:fs";
import { compile } from ${JSON.stringify(new URL("../../dist/index.js", import.meta.url))};
const start = performance.now();
let kind = "none";
try { compile(readFileSync(0, "utf8")).render({}); } catch (error) { kind = error.kind; }
console.log(JSON.stringify({ kind, milliseconds: performance.now() - start, megabytes: process.resourceUsage().maxRSS / 1024 }));`;

function run(name: string, source: string): Run {
  const output = execFileSync(process.execPath, ["--input-type=module", "--eval", SCRIPT], { input: source });
  return { name, ...JSON.parse(output.toString()) };
}

export const measure: Measure = async () => {
  const runs = Object.entries(RUNAWAYS).map(([name, source]) => run(name, source));
  const slowest = runs.toSorted((a, b) => b.milliseconds - a.milliseconds).slice(0, SHOWN);
  const largest = runs.toSorted((a, b) => b.megabytes - a.megabytes).slice(0, SHOWN);
  const stopped = runs.filter(({ kind }) => kind === "limit").length;
  return {
    title: "Runaway templates",
    method:
      "Each template in `conformance/runaways.ts` runs once under the default limits, in a process of its own. " +
      "The table shows the slowest and the largest.",
    table: [
      ["Template", "Time", "Peak memory"],
      ...[...new Set([...slowest, ...largest])].map((one) => [
        one.name,
        duration(one.milliseconds),
        `${Math.round(one.megabytes)} MB`,
      ]),
    ],
    findings: [
      `${stopped} of ${runs.length} end in a limit error, within ${duration(slowest[0].milliseconds)} and ${Math.round(largest[0].megabytes)} MB.`,
    ],
  };
};
