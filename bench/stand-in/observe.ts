// A process that loads one model on the stand-in as the engine does, runs some steps, and prints what it saw as JSON.
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { InferenceSession } from "onnxruntime-node";
import { convert } from "../../inference/architectures/convert.ts";
import { openRunner } from "../../inference/engine/runners/open.ts";
import type { CacheKind, Setup } from "../../inference/engine/setup.ts";
import { compareWithCpu } from "../../inference/engine/trial.ts";
import { openModel } from "../../inference/model/open-model.ts";
import { DATA_FILE } from "../../inference/onnx/data-file.ts";
import type { Dtype } from "../../inference/options/dtype.ts";
import { openFiles } from "../../sources/open.ts";
import { type Counts, readCounts } from "./card.ts";

export interface Case {
  source: string;
  cache: CacheKind;
  dtype?: Dtype;
}

export interface Observed {
  /** The operators that ran on the CPU, one for each node. */
  onCpu: string[];
  /** What a step that decodes one token adds to the counts. */
  step: Pick<Counts, "toDevice" | "toHost" | "copiesToHost">;
  /** After all steps. */
  counts: Counts;
  weightBytes: number;
  /** The most that this process had resident up to the end of the trial. */
  hostBytes: number;
}

const PROMPT = 300;
const TRIAL_TOKENS = 48;

/** Makes the sessions on CUDA record each node's provider. The result ends the records, and lists the CPU's nodes. */
function watchNodes(folder: string): () => string[] {
  const create = InferenceSession.create.bind(InferenceSession);
  const sessions: InferenceSession[] = [];
  InferenceSession.create = (async (graph: Uint8Array, options: InferenceSession.SessionOptions) => {
    if (options.executionProviders?.[0] === "cpu") return create(graph, options);
    const profiling = { enableProfiling: true, profileFilePrefix: join(folder, `profile-${sessions.length}`) };
    sessions.push(await create(graph, { ...options, ...profiling }));
    return sessions.at(-1);
  }) as typeof create;
  return () => {
    for (const session of sessions) session.endProfiling();
    const events: { name: string; args?: { provider?: string; op_name: string } }[] = readdirSync(folder)
      .filter((name) => name.startsWith("profile-"))
      .flatMap((name) => JSON.parse(readFileSync(join(folder, name), "utf8")));
    const providers = events.map(({ args }) => args?.provider);
    if (!providers.includes("CUDAExecutionProvider")) throw new Error("No node ran on CUDA");
    const onCpu = events.filter((_, at) => providers[at] === "CPUExecutionProvider");
    return [...new Map(onCpu.map(({ name, args }) => [name, String(args?.op_name)])).values()];
  };
}

async function observe({ source, cache, dtype }: Case, scratch: string): Promise<Observed> {
  const nodesOnCpu = watchNodes(scratch);
  const files = (await openModel(source, { dtype }, openFiles)).weights;
  const weights = await files.fetch(files.dtypeOn(false), false);
  if ("decoder" in weights) throw new Error(`${source} is an export`);
  const { contextLength } = weights.architecture;
  const setup: Setup = { weights, device: "cuda", cache, contextLength, threads: 1, cardBytes: readCounts().capacity };
  const runner = await openRunner(setup);
  const tokensOf = (length: number): number[] => Array.from({ length }, (_, at) => 3 + (at % 200));
  // The stand-in's logits are zeros, so the trial does all its work and then finds them wrong.
  await compareWithCpu(runner, setup, tokensOf(TRIAL_TOKENS)).catch((error: Error) => {
    if (!error.message.startsWith("in a trial, its logits differ")) throw error;
  });
  const hostBytes = process.resourceUsage().maxRSS * 1024;

  const sequence = { blocks: [0, 1], state: 0, candidates: 1 };
  for (let past = 0; past < PROMPT; past += runner.chunkSize) {
    await runner.run([{ ...sequence, past, tokens: tokensOf(Math.min(runner.chunkSize, PROMPT - past)) }]);
  }
  const before = readCounts();
  await runner.run([{ ...sequence, past: PROMPT, tokens: tokensOf(1) }]);
  const counts = readCounts();
  const added = (name: keyof Counts): number => counts[name] - before[name];
  const step = { toDevice: added("toDevice"), toHost: added("toHost"), copiesToHost: added("copiesToHost") };
  const weightBytes = statSync(join(convert(weights).folder, DATA_FILE)).size;
  return { onCpu: nodesOnCpu(), step, counts, weightBytes, hostBytes };
}

console.log(JSON.stringify(await observe(JSON.parse(process.argv[2]), process.argv[3])));
