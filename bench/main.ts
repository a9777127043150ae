import { fork } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";
import { Command, Option } from "commander";
import { OWN_CASES } from "../conformance/corpus.ts";
import { positiveNumber, runCommand } from "../conformance/options.ts";
import { hasReference, PYTHON_NEEDED } from "../conformance/python.ts";
import { svgOf } from "./chart.ts";
import type { Report, Settings } from "./measure.ts";
import { conditionsOf, OPENING, sectionOf } from "./page.ts";

interface Flags extends Omit<Settings, "corpus"> {
  only?: string[];
  write?: string;
}

const SHARED_CORPUS = fileURLToPath(new URL("../../shared/corpus", import.meta.url));
const MEASURES = readdirSync(new URL("measures", import.meta.url))
  .filter((file) => file.endsWith(".ts"))
  .map((file) => basename(file, ".ts"))
  .sort();

function writePage(folder: string, conditions: string, reports: Map<string, Report>): void {
  mkdirSync(folder, { recursive: true });
  const page = join(folder, "benchmark.md");
  const earlier = existsSync(page)
    ? readFileSync(page, "utf8")
        .split(/\n(?=## )/)
        .slice(1)
    : [];
  // The sections of measures that were not run stay as they are.
  const sections = new Map(earlier.map((section) => [section.slice("## ".length, section.indexOf("\n")), section]));
  for (const [name, report] of reports) {
    const chartFile = `benchmark-${name}.svg`;
    if (report.chart) writeFileSync(join(folder, chartFile), svgOf(report.chart));
    sections.set(report.title, sectionOf(report, chartFile));
  }
  writeFileSync(page, [OPENING, conditions, ...sections.values()].join("\n"));
}

function reportOf(name: string, settings: Settings): Promise<Report> {
  return new Promise((resolve, reject) => {
    fork(new URL("take-measure.ts", import.meta.url), [name, JSON.stringify(settings)])
      .once("message", (report) => resolve(report as Report))
      .once("close", () => reject(new Error(`The measure "${name}" failed`)));
  });
}

async function run(corpus: string, { only = MEASURES, write, ...flags }: Flags): Promise<void> {
  if (!existsSync(join(corpus, "workloads.json"))) throw new Error(`${corpus} has no workloads.json`);
  const settings: Settings = { ...flags, corpus, python: flags.python && hasReference() };
  if (flags.python && !settings.python) console.error(`Python is left out. It takes ${PYTHON_NEEDED}.`);
  const conditions = conditionsOf(settings.rounds);
  const reports = new Map<string, Report>();
  console.log(conditions);
  for (const name of only) {
    console.error(`Measuring ${name}…`);
    const report = await reportOf(name, settings);
    reports.set(name, report);
    console.log(sectionOf(report));
  }
  if (write) writePage(write, conditions, reports);
}

await runCommand(
  new Command("bench")
    .description("Times the built chatc beside its peers, and prints the results as Markdown.")
    .argument(
      "[corpus]",
      "a folder with templates/ and workloads.json",
      existsSync(SHARED_CORPUS) ? SHARED_CORPUS : OWN_CASES,
    )
    .addOption(new Option("--only <measures...>", "measures to run").choices(MEASURES))
    .option("--templates <names...>", "time only the templates whose names hold one of these")
    .option("--workloads <names...>", "the same for workloads")
    .option("--tokenizers <folders...>", "folders with a tokenizer.json, for the measures that tokenize")
    .option("--rounds <count>", "turns for each contender", positiveNumber, 7)
    .option("--no-python", "leave Python out")
    .option("--write <folder>", "also put these measures and their charts into benchmark.md there")
    .action(run),
);
