import { copyFileSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";
import { RETURNED_CACHE } from "../../inference/architectures/attention/returned.ts";
import { type Conversion, convert } from "../../inference/architectures/convert.ts";
import { loadTokenizer } from "../../inference/index.ts";
import { DATA_FILE } from "../../inference/onnx/data-file.ts";
import { openFiles } from "../../sources/open.ts";
import { type EngineName, LLAMA_LEFT_OUT, type Rival, startRival } from "../engines/rival.ts";
import { CLIENT_TOKENS, DECODED_TOKENS, Workloads } from "../engines/workloads.ts";
import { duration, megabytes, perSecond, times } from "../figures.ts";
import type { Measure, Report } from "../measure.ts";
import { writeGguf } from "../models/gguf.ts";
import { linkTextFiles, MODEL, notMeasured, weightsOf } from "./generation/models.ts";

const TITLE = "Long contexts and many clients";
const METHOD =
  `${basename(MODEL)} replies greedily on the CPU with 8-bit weights, each engine in a process of its own with a thread ` +
  "for each core. node-llama-cpp is given token ids and a Q8_0 file, and has a sequence for each client. transformers.js " +
  "runs chatc's weights in a graph with fused attention, which is faster than optimum's export. Decoding is the time " +
  `of a token after the first, in replies of ${DECODED_TOKENS}. Each client asks a new short question and gets ` +
  `${CLIENT_TOKENS} tokens, prefill included. Prefill and clients take three turns. transformers.js has no cache ` +
  "across calls, and so takes one turn at 8,000 tokens. Memory is the resident peak of an " +
  "engine's processes after its rows.";
const SLOW_ROUNDS = 3;

type Sources = Partial<Record<EngineName, string>>;

async function prepare(folder: string, weights: Conversion): Promise<Sources> {
  const converted = convert(weights);
  const exported = join(folder, "export");
  await linkTextFiles(await openFiles(MODEL), exported);
  mkdirSync(join(exported, "onnx"));
  writeFileSync(join(exported, "onnx/model.onnx"), converted.graph(RETURNED_CACHE));
  copyFileSync(join(converted.folder, DATA_FILE), join(exported, "onnx", DATA_FILE));
  if (!process.env.CHATC_BENCH_LLAMA) return { chatc: MODEL, "transformers.js": exported };
  const gguf = join(folder, "model.gguf");
  await writeGguf(dirname(weights.weightFiles[0]), gguf, "q8_0");
  return { chatc: MODEL, "node-llama-cpp": gguf, "transformers.js": exported };
}

async function compare(sources: Sources, rounds: number): Promise<Report> {
  const tokenizer = await loadTokenizer(MODEL);
  const names = Object.keys(sources) as EngineName[];
  const table = [["Work", ...names]];
  const slowRounds = Math.min(rounds, SLOW_ROUNDS);

  async function row(work: string, show: (figure: number) => string, figures: Promise<number[]>): Promise<number[]> {
    table.push([work, ...(await figures).map(show)]);
    console.error(table.at(-1)?.join(" | "));
    return figures;
  }

  /** llama.cpp takes the memory for all its sequences at the start, so each kind of work has fresh engines. */
  async function withRivals<T>(
    sequences: number,
    contextLength: number,
    work: (all: Workloads) => Promise<T>,
  ): Promise<T> {
    const rivals: Rival[] = [];
    try {
      for (const name of names) {
        const source = sources[name] as string;
        rivals.push(await startRival(name, { source, device: "cpu", dtype: "q8", sequences, contextLength }));
      }
      const result = await work(new Workloads(tokenizer, rivals, rounds));
      table.push(["Peak memory", ...rivals.map((rival) => megabytes(rival.peakMemory()))]);
      return result;
    } finally {
      for (const rival of rivals) await rival.stop();
    }
  }

  const alone = await withRivals(1, 8192, async (workloads) => ({
    "decodes at 8,000 tokens": await row("Decoding at 8,000 tokens", duration, workloads.decoding(8000, 1)),
    "and prefills": await row("Prefill of 2,000 tokens", duration, workloads.prefill(2000, slowRounds)),
  }));
  const [one, eight, many] = await withRivals(32, 256, async (workloads) => [
    await row("1 client", perSecond, workloads.clients(1, slowRounds)),
    await row("8 clients", perSecond, workloads.clients(8, slowRounds)),
    await row("32 clients", perSecond, workloads.clients(32, slowRounds)),
  ]);
  const [sooner] = await withRivals(3, 1280, (workloads) =>
    row("Three chats of 1,000 tokens: second turn, sooner by", times, workloads.secondTurns(1000)),
  );

  const ratios = Object.entries(alone).map(([work, [ours, ...peers]]) => `${work} ${times(Math.min(...peers) / ours)}`);
  const findings = [
    `Against the faster peer's speed, chatc ${ratios.join(", ")}.`,
    `With 8 clients it gives ${times(eight[0] / one[0])} the tokens a second of one, and with 32 ${times(many[0] / one[0])}.`,
    `With three chats in turn, a second turn's first token comes ${times(sooner)} sooner than the first turn's.`,
  ];
  if (!sources["node-llama-cpp"]) findings.push(LLAMA_LEFT_OUT);
  return { title: TITLE, method: METHOD, table, findings };
}

export const measure: Measure = async ({ rounds }) => {
  const weights = await weightsOf(MODEL, "q8").catch((error: Error) => error);
  if (weights instanceof Error) return notMeasured(TITLE, METHOD, weights);
  if ("decoder" in weights) return notMeasured(TITLE, METHOD, new Error(`chatc can't build ${MODEL}`));
  const folder = mkdtempSync(join(tmpdir(), "chatc-bench-"));
  try {
    return await compare(await prepare(folder, weights), rounds);
  } finally {
    rmSync(folder, { recursive: true });
  }
};
