// node-llama-cpp, from the folder that CHATC_BENCH_LLAMA names. With its builds for GPUs it is too large to depend on.
import { createRequire } from "node:module";
import { availableParallelism } from "node:os";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { commonLength } from "../../runtime/common-length.ts";
import { serveOrders, start } from "./protocol.ts";

interface LlamaSequence {
  contextTokens: number[];
  nextTokenIndex: number;
  adaptStateToTokens(tokens: number[], allowShift: boolean): Promise<void>;
  evaluate(tokens: number[], options: object): AsyncIterable<number>;
}

const installed = createRequire(join(resolve(process.env.CHATC_BENCH_LLAMA ?? ""), "_")).resolve("node-llama-cpp");
const { getLlama } = await import(pathToFileURL(installed).href);
const llama = await getLlama({ gpu: start.device === "cpu" ? false : "auto", build: "never", logLevel: "error" });
const model = await llama.loadModel({ modelPath: start.source });
const { sequences, contextLength: contextSize } = start;
const context = await model.createContext({ sequences, contextSize, threads: availableParallelism() });
/** Least recently used first. */
const idle: LlamaSequence[] = Array.from({ length: sequences }, () => context.getSequence());

/** As llama-server picks a slot: the one that has most of the prompt, or else the oldest. */
function takeSequence(ids: number[]): LlamaSequence {
  const shared = idle.map(({ contextTokens }) => commonLength(contextTokens, ids, 0, ids.length));
  const most = Math.max(...shared);
  return idle.splice(most > ids.length / 2 ? shared.indexOf(most) : 0, 1)[0];
}

await serveOrders(`${llama.gpu || "cpu"}, ${start.dtype ?? "as stored"}`, async ({ ids }, { tokens }, onToken) => {
  const sequence = takeSequence(ids);
  await sequence.adaptStateToTokens(ids.slice(0, -1), false);
  const reply: number[] = [];
  for await (const token of sequence.evaluate(ids.slice(sequence.nextTokenIndex), { temperature: 0 })) {
    onToken();
    if (reply.push(token) === tokens) break;
  }
  idle.push(sequence);
  return { text: model.detokenize(reply), tokens: reply.length };
});
