import { createReadStream, mkdtempSync, readdirSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { finished } from "node:stream/promises";
import { loadTokenizer } from "../../inference/index.ts";
import { type EngineName, LLAMA_LEFT_OUT, type Rival, startRival } from "../engines/rival.ts";
import { DECODED_TOKENS, Workloads } from "../engines/workloads.ts";
import { duration, megabytes, times } from "../figures.ts";
import type { Measure } from "../measure.ts";

const SHORT = 64;
const SLOW_ROUNDS = 3;
/** Room in node-llama-cpp's window for a reply. It takes the whole window's memory at the start. */
const SPARE_TOKENS = 48;
const FILES = [
  { variable: "CHATC_BENCH_SMALL_GGUF", long: 2000, isLarge: false },
  { variable: "CHATC_BENCH_LARGE_GGUF", long: 500, isLarge: true },
];
const METHOD =
  "Both engines read the same GGUF file and reply greedily on the CPU, with a thread for each core and no speculation. " +
  "node-llama-cpp is given token ids, and a window that just holds the longer prompt and its reply. Decoding is the " +
  `time of a token after the first, in replies of ${DECODED_TOKENS}. The larger file's rows take three turns. A first ` +
  "load is timed once, from the start of the process to the first token of a short prompt, with chatc's cache folder " +
  "empty and the file read before. The engines then start again. Memory is the sum of the resident peaks of an " +
  "engine's processes, after decoding. The last column is chatc's figure over node-llama-cpp's, as a speed for " +
  "decoding and prefill.";

function sizeOf(folder: string): number {
  const entries = readdirSync(folder, { recursive: true }).map((name) => statSync(join(folder, String(name))));
  return entries.reduce((sum, entry) => sum + (entry.isFile() ? entry.size : 0), 0);
}

async function rowsOf(
  source: string,
  { long, isLarge }: (typeof FILES)[number],
  names: EngineName[],
  rounds: number,
): Promise<string[][]> {
  const rows: string[][] = [];
  const add = (work: string, show: (figure: number) => string, figures: number[], isSpeed = false): void => {
    const ratio = (figures[0] / figures[1]) ** (isSpeed ? -1 : 1);
    const cells = [...figures.map(show), ...(names.length > 1 ? [ratio ? times(ratio) : ""] : [])];
    rows.push([`${basename(source, ".gguf")}: ${work}`, ...cells]);
    console.error(rows.at(-1)?.join(" | "));
  };
  const peakOf = (rival: Rival): number => rival.peakMemory() ?? 0;
  const start = (name: EngineName): Promise<Rival> =>
    startRival(name, { source, device: "cpu", sequences: 1, contextLength: long + SPARE_TOKENS });
  const tokenizer = await loadTokenizer(source);
  const turns = isLarge ? Math.min(rounds, SLOW_ROUNDS) : rounds;
  const rivals: Rival[] = [];
  const workloads = new Workloads(tokenizer, rivals, turns);

  // Otherwise the engine that goes first would wait for the disk, and the other would not.
  await finished(createReadStream(source).resume());
  const order = { prompts: [workloads.promptOf(0)], tokens: 1 };
  const [loads, loadPeaks]: number[][] = [[], []];
  for (const name of names) {
    const began = performance.now();
    const rival = await start(name);
    await rival.ask(order);
    loads.push(performance.now() - began);
    loadPeaks.push(peakOf(rival));
    await rival.stop();
  }

  try {
    for (const name of names) rivals.push(await start(name));
    for (const length of [SHORT, long]) {
      add(`decoding at ${length.toLocaleString("en-US")} tokens`, duration, await workloads.decoding(length), true);
    }
    add("peak memory", megabytes, rivals.map(peakOf));
    if (isLarge) add(`prefill of ${long} tokens`, duration, await workloads.prefill(long, turns), true);
  } finally {
    for (const rival of rivals) await rival.stop();
  }
  add("first load", duration, loads);
  add("peak memory of the first load", megabytes, loadPeaks);
  return rows;
}

export const measure: Measure = async ({ rounds }) => {
  const hasPeer = Boolean(process.env.CHATC_BENCH_LLAMA);
  const names: EngineName[] = hasPeer ? ["chatc", "node-llama-cpp"] : ["chatc"];
  const table = [["Work", ...names, ...(hasPeer ? ["Ratio"] : [])]];
  const findings = hasPeer ? [] : [LLAMA_LEFT_OUT];
  for (const file of FILES) {
    const source = process.env[file.variable];
    if (!source) {
      findings.push(`Not measured: ${file.variable} names no file.`);
      continue;
    }
    const cache = mkdtempSync(join(tmpdir(), "chatc-bench-"));
    process.env.CHATC_CACHE = cache;
    try {
      table.push(...(await rowsOf(source, file, names, rounds)));
      const [size, kept] = [statSync(source).size, sizeOf(cache)].map(megabytes);
      findings.push(`${basename(source)} has ${size}, and chatc keeps ${kept} for it in its cache folder.`);
    } finally {
      rmSync(cache, { recursive: true });
    }
  }
  return { title: "The engine", method: METHOD, table, findings };
};
