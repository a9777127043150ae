// `npm run gpu`: checks and times the GPU path on a model with random weights. It needs no network.
import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Command, Option } from "commander";
import { positiveNumber, runCommand } from "../conformance/options.ts";
import { loadTokenizer } from "../inference/index.ts";
import { DEVICES } from "../inference/options/devices.ts";
import type { Prompt, Spoken, Start } from "./engines/protocol.ts";
import { type EngineName, PYTHON, type Rival, startRival } from "./engines/rival.ts";
import { Workloads } from "./engines/workloads.ts";
import { duration, perSecond, times } from "./figures.ts";
import { writeGguf } from "./models/gguf.ts";
import { SIZES, writeRandomModel } from "./models/random-model.ts";
import { sectionOf } from "./page.ts";

interface Flags {
  device: string;
  size: keyof typeof SIZES;
  rounds: number;
  checkOnly?: true;
}

/** In log probability. Rounding to 16 bits stays well below it, and a wrong or missing key goes far past it. */
const TOLERANCE = 0.05;
const CHECKED_TOKENS = 6;
const MOST_CLIENTS = 32;

/** The largest gap between two replies' log probabilities, up to and with the first step where they part. */
function gapBetween({ logprobs: actual = [] }: Spoken, { logprobs: expected = [] }: Spoken): number {
  let gap = actual.length === expected.length ? 0 : Number.POSITIVE_INFINITY;
  for (const [step, [[id, logprob]]] of actual.entries()) {
    gap = Math.max(gap, Math.abs(logprob - (new Map(expected[step]).get(id) ?? Number.NEGATIVE_INFINITY)));
    if (id !== expected[step][0][0]) break;
  }
  return gap;
}

/** Prompts of unlike lengths run together, then again from the cache. The reference takes each alone. */
async function check(ours: Rival, reference: Rival, workloads: Workloads): Promise<boolean> {
  const long = workloads.promptOf(600);
  const prompts: Prompt[] = [long, workloads.followUp(long, "Once"), workloads.promptOf(64), workloads.promptOf(300)];
  const order = { tokens: CHECKED_TOKENS, withLogprobs: true };
  const expected: Spoken[] = [];
  for (const prompt of prompts) expected.push(...(await reference.ask({ ...order, prompts: [prompt] })));
  const results: boolean[] = [];
  const report = (isRight: boolean, text: string): void => {
    console.log(`${isRight ? "ok  " : "FAIL"} ${text}`);
    results.push(isRight);
  };
  let replies: Spoken[] = [];
  for (const how of ["in a batch", "from the cache"]) {
    replies = await ours.ask({ ...order, prompts });
    const gap = Math.max(...replies.map((reply, index) => gapBetween(reply, expected[index])));
    report(gap <= TOLERANCE, `${how}, log probabilities are within ${gap.toPrecision(2)} of the reference's`);
  }
  const quick = await ours.ask({ tokens: CHECKED_TOKENS, prompts });
  report(
    quick.every(({ text }, index) => text === replies[index].text),
    "the highest logits alone give the same replies",
  );
  return results.every(Boolean);
}

async function time(rivals: Rival[], workloads: Workloads, rounds: number): Promise<void> {
  const [short, long] = [await workloads.decoding(64), await workloads.decoding(2000)];
  const prefill = await workloads.prefill(2000, rounds);
  const [one, eight, many] = [
    await workloads.clients(1, rounds),
    await workloads.clients(8, rounds),
    await workloads.clients(MOST_CLIENTS, rounds),
  ];
  const aims: Partial<Record<EngineName, string>> = { transformers: "3×", "node-llama-cpp": "0.5×" };
  const table = [
    ["Work", ...rivals.map(({ name, description }) => `${name} (${description})`)],
    ["Decoding at 64 tokens", ...short.map(duration)],
    ["Decoding at 2,000 tokens", ...long.map(duration)],
    ["Prefill of 2,000 tokens", ...prefill.map(duration)],
    ["1 client", ...one.map(perSecond)],
    ["8 clients", ...eight.map(perSecond)],
    [`${MOST_CLIENTS} clients`, ...many.map(perSecond)],
  ];
  const findings = [
    ...rivals
      .slice(1)
      .map(
        ({ name }, peer) =>
          `Decoding is ${times(short[peer + 1] / short[0])} the speed of ${name}. The aim is ${aims[name]}.`,
      ),
    `A token at 2,000 takes ${times(long[0] / short[0])} the time of one at 64. The aim is at most 1.3×.`,
    `${MOST_CLIENTS} clients get ${times(many[0] / one[0])} the tokens a second of one. The aim is 15×.`,
  ];
  console.log(
    `\n${sectionOf({ title: "On a GPU", method: "Greedy replies of a random Qwen3, in 16 bits.", table, findings })}`,
  );
}

async function run({ device, size, rounds, checkOnly }: Flags): Promise<void> {
  const folder = mkdtempSync(join(tmpdir(), "chatc-gpu-"));
  const source = join(folder, "model");
  const started: Rival[] = [];
  async function start(name: EngineName, changes: Partial<Start> = {}): Promise<Rival> {
    const usual = { source, device, dtype: "fp16", sequences: MOST_CLIENTS, contextLength: 2304 };
    started.push(await startRival(name, { ...usual, ...changes }));
    return started[started.length - 1];
  }

  try {
    process.env.CHATC_CACHE = join(folder, "cache");
    writeRandomModel(source, SIZES[size]);
    const tokenizer = await loadTokenizer(source);
    const hasTorch = spawnSync(PYTHON, ["-c", "import torch, transformers"]).status === 0;
    const ours = await start("chatc");
    console.log(`chatc runs on ${ours.description}`);
    if (ours.description.startsWith("cpu"))
      throw new Error("No GPU was taken. --device webgpu takes a software driver too.");
    const reference = await start(hasTorch ? "transformers" : "chatc", {
      dtype: "fp32",
      device: hasTorch ? device : "cpu",
    });
    console.log(
      `The reference is ${reference.name} on ${reference.description}${hasTorch ? "" : `, as ${PYTHON} has no PyTorch`}`,
    );
    if (!(await check(ours, reference, new Workloads(tokenizer, [], rounds)))) process.exitCode = 1;
    await reference.stop();
    if (checkOnly) return;

    const rivals = hasTorch ? [ours, await start("transformers")] : [ours];
    if (process.env.CHATC_BENCH_LLAMA) {
      await writeGguf(source, join(folder, "model.gguf"), "f16");
      rivals.push(await start("node-llama-cpp", { source: join(folder, "model.gguf") }));
    } else console.log("node-llama-cpp is left out: CHATC_BENCH_LLAMA names a folder where it is installed");
    await time(rivals, new Workloads(tokenizer, rivals, rounds), rounds);
  } finally {
    for (const rival of started) await rival.stop();
    rmSync(folder, { recursive: true });
  }
}

await runCommand(
  new Command("gpu")
    .description("Checks the GPU path against PyTorch, and times it beside transformers and llama.cpp.")
    .addOption(new Option("--device <device>", "where chatc runs").choices(DEVICES).default("auto"))
    .addOption(new Option("--size <size>", "the random model's").choices(Object.keys(SIZES)).default("0.6b"))
    .option("--rounds <count>", "turns for each engine", positiveNumber, 3)
    .option("--check-only", "time nothing")
    .action(run),
);
