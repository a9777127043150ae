// A provider may lack an operator, or compute it wrongly, and say so only when it runs or not at all.
import { ModelError } from "../../workers/model-error.ts";
import { Graph } from "../onnx/graph.ts";
import type { Provider } from "../options/devices.ts";
import { likeliest } from "../sampling/distribution.ts";
import type { Logits } from "../sampling/logits.ts";
import { openRunner } from "./runners/open.ts";
import type { Entry, Runner } from "./runners/runner.ts";
import { createSession } from "./runners/session.ts";
import type { Setup } from "./setup.ts";

/**
 * The most that a GPU's logits may differ from the CPU's, in proportion to their spread. Rounding gives a few percent,
 * as the CPU rounds a quantized model's activations to 8 bits. Wrong attention gives half or more.
 */
const TOLERANCE = 0.15;
const SHORT_PROMPT = 5;
const ALL = Number.POSITIVE_INFINITY;

/** Fails if the provider can't start here. It needs no model, so it comes before any download. */
export async function probeProvider(device: Provider): Promise<void> {
  const graph = new Graph();
  graph.node("Relu", [graph.input("x", "float32", [1])], [graph.output("y", "float32", [1])]);
  await (await createSession(graph.encode(), { device, threads: 1 })).release();
}

/** Prefills sequences of unlike lengths in chunks, then decodes one token of each together. */
async function exercise(runner: Runner, prompts: number[][]): Promise<Logits[]> {
  let blocksUsed = 0;
  const decoding: Entry[] = [];
  const logits: Logits[] = [];
  for (const [state, prompt] of prompts.entries()) {
    const blocks = Array.from({ length: Math.ceil(prompt.length / runner.blockSize) }, () => blocksUsed++);
    const last = prompt.length - 1;
    let row: Logits[] = [];
    for (let past = 0; past < last; past += runner.chunkSize) {
      const tokens = prompt.slice(past, Math.min(past + runner.chunkSize, last));
      row = await runner.run([{ tokens, past, blocks, state, candidates: ALL }]);
    }
    logits.push(...row);
    decoding.push({ tokens: [prompt[last]], past: last, blocks, state, candidates: ALL });
  }
  logits.push(...(await runner.run(decoding)));
  for (let block = 0; block < blocksUsed; block++) runner.freeBlock(block);
  for (const state of prompts.keys()) runner.states?.free(state);
  return logits;
}

/** Shows that a runner runs at all. */
export async function warmUp(runner: Runner): Promise<void> {
  await exercise(runner, [[0, 0, 0]]);
}

function relativeError(actual: Float32Array, expected: Float32Array): number {
  const mean = expected.reduce((sum, value) => sum + value, 0) / expected.length;
  const squares = (measure: (value: number, token: number) => number): number =>
    expected.reduce((sum, value, token) => sum + measure(value, token) ** 2, 0);
  return Math.sqrt(squares((value, token) => actual[token] - value) / squares((value) => value - mean));
}

/** Whether a runner that fetches only the highest logits finds the highest. */
async function findsHighest(runner: Runner, tokens: number[]): Promise<boolean> {
  const peakOf = async (candidates: number): Promise<number> => {
    const [logits] = await runner.run([{ tokens, past: 0, blocks: [0], state: 0, candidates }]);
    const index = likeliest(logits.values);
    runner.freeBlock(0);
    runner.states?.free(0);
    return logits.tokens?.[index] ?? index;
  };
  return (await peakOf(1)) === (await peakOf(ALL));
}

/** Runs `tokens`, some real text, on a GPU's runner and with the same weights on the CPU. Throws if they differ. */
export async function compareWithCpu(runner: Runner, setup: Setup, tokens: number[]): Promise<void> {
  const long = tokens.slice(0, runner.blockCount * runner.blockSize);
  const short = long.slice(-SHORT_PROMPT);
  const prompts = Math.ceil(long.length / runner.blockSize) < runner.blockCount ? [long, short] : [long];
  const actual = await exercise(runner, prompts);
  const cpu = await openRunner({ ...setup, device: "cpu", cache: "returned", isBrief: true });
  const expected = await exercise(cpu, prompts).finally(() => cpu.release());
  const error = Math.max(...expected.map(({ values }, row) => relativeError(actual[row].values, values)));
  if (!(error <= TOLERANCE)) {
    const amount = Number.isFinite(error) ? `differ from the CPU's by ${Math.round(100 * error)}%` : "aren't numbers";
    throw new ModelError("device", `in a trial, its logits ${amount}`);
  }
  if (!(await findsHighest(runner, short))) throw new ModelError("device", "in a trial, it missed the highest logit");
}
