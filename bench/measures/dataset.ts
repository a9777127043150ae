import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { createReadStream, rmSync, statSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { SPECIAL_TOKENS, templatePath } from "../../conformance/corpus.ts";
import { PYTHON } from "../../conformance/python.ts";
import { CLI, inTemporaryFolder, runNode } from "../built.ts";
import { leadingSource, readWorkloads, type Workload } from "../corpus.ts";
import { duration, median, times } from "../figures.ts";
import type { Measure, Report, Settings } from "../measure.ts";
import { pythonContender } from "../python.ts";

interface Run {
  /** Milliseconds from file to file. */
  whole: number;
  /** The most bytes that one process held. */
  peak: number;
  /** Of all the texts. */
  digest: string;
}

interface PythonRun extends Run {
  mapping: number;
}

/** Each row verified, and each as Python renders it with its losses counted. */
const FLAGS = [[], ["--as-is"]];
const INPUT_BYTES = 200e6;
/** A turn takes seconds, which evens out the noise by itself. */
const MAX_ROUNDS = 3;
const CORES = Math.min(availableParallelism(), 4);
const PRINT_PEAK = `data:text/javascript,import { isMainThread } from "node:worker_threads";
  if (isMainThread) process.on("exit", () => console.log(process.resourceUsage().maxRSS * 1024));`;

const megabytes = (bytes: number): string => `${Math.round(bytes / 1e6).toLocaleString("en-US")} MB`;

function* rowsOf(workloads: Workload[]): Generator<string> {
  for (let number = 0, bytes = 0; bytes < INPUT_BYTES; number++) {
    const rows = workloads.map(({ requests }) => {
      const [first, ...others] = requests[number % requests.length].messages;
      return `${JSON.stringify({ messages: [{ ...first, content: `${first.content} ${number}` }, ...others] })}\n`;
    });
    const text = rows.join("");
    bytes += Buffer.byteLength(text);
    yield text;
  }
}

async function runChatc(template: string, rows: string, output: string, flags: string[]): Promise<Run> {
  const tokens = Object.entries(SPECIAL_TOKENS).flatMap((pair) => ["--special-tokens", pair.join("=")]);
  const start = performance.now();
  const peak = Number(
    runNode(["--import", PRINT_PEAK, CLI, "dataset", template, rows, "-o", output, ...tokens, ...flags]),
  );
  const whole = performance.now() - start;
  const hash = createHash("sha256");
  for await (const line of createInterface(createReadStream(output))) hash.update(JSON.parse(line).text);
  rmSync(output);
  return { whole, peak, digest: hash.digest("hex") };
}

function hasDatasets(): boolean {
  const found = spawnSync(PYTHON, ["-c", "import datasets"]).status === 0;
  if (!found) console.error("Python is left out of this measure. It takes the package datasets.");
  return found;
}

async function measureIn(folder: string, settings: Settings): Promise<Report> {
  const { name, text: source } = leadingSource(settings);
  // Arrow gives every tool and call the fields of all the others, so Python's texts would differ for those.
  const plain = readWorkloads(settings.corpus).filter(({ requests }) => !requests[0].tools);
  const asked = plain.filter((workload) => settings.workloads?.some((part) => workload.name.includes(part)));
  const workloads = asked.length ? asked : plain;
  const rows = join(folder, "rows.jsonl");
  await writeFile(rows, rowsOf(workloads));
  const job = { source, special_tokens: SPECIAL_TOKENS, rows, processes: CORES };
  const python = settings.python && hasDatasets() ? pythonContender("dataset", job) : undefined;

  const ours = FLAGS.map((flags) => ({
    flags,
    job: `\`${["chatc dataset", ...flags].join(" ")}\``,
    runs: [] as Run[],
  }));
  const theirs: PythonRun[] = [];
  const rounds = Math.min(settings.rounds, MAX_ROUNDS);
  for (let round = 0; round < rounds; round++) {
    for (const { flags, runs } of ours)
      runs.push(await runChatc(templatePath(settings.corpus, name), rows, join(folder, "texts.jsonl"), flags));
    if (python) theirs.push((await python.run(round, 1)).output as PythonRun);
  }
  const digests = new Set([...ours.flatMap(({ runs }) => runs), ...theirs].map(({ digest }) => digest));
  if (digests.size > 1) throw new Error("The jobs give different texts");

  const peakOf = (runs: Run[]): string => megabytes(Math.max(...runs.map(({ peak }) => peak)));
  const timeOf = (runs: Run[]): number => median(runs.map(({ whole }) => whole));
  const table = [["Job", "Time", "Peak memory of a process"]];
  const findings: string[] = [];
  const mapping = python && median(theirs.map((run) => run.mapping));
  for (const { job, runs } of ours) {
    const time = timeOf(runs);
    table.push([job, duration(time), peakOf(runs)]);
    findings.push(`${job} takes ${duration(time)} and ${peakOf(runs)} of memory.`);
    if (!mapping) continue;
    findings.push(
      `It is ${times(mapping / time)} as fast as \`datasets.map\` alone, and ${times(timeOf(theirs) / time)} from file to file.`,
    );
  }
  if (mapping) {
    table.push(["`datasets.map` alone", duration(mapping), ""]);
    table.push(["`from_json`, `map` and `to_json`", duration(timeOf(theirs)), peakOf(theirs)]);
  }
  return {
    title: "Datasets",
    method:
      `${megabytes(statSync(rows).size)} of JSON Lines (${workloads.map((each) => each.name).join(", ")}) rendered to ` +
      `text with ${name} on ${CORES} cores, ${rounds} times. chatc's time is that of the whole process. Python's leaves ` +
      "out starting and imports, and its `map` is batched, with a process for each core. Its memory counts mapped files.",
    table,
    findings,
  };
}

export const measure: Measure = (settings) => inTemporaryFolder((folder) => measureIn(folder, settings));
