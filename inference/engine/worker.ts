// The thread that builds a model's graph and runs it, one job at a time.
import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import { convertedGraph } from "../architectures/convert.ts";
import { createSampler } from "../sampling/sampler.ts";
import { ExitGate } from "./exit-gate.ts";
import type { Job } from "./job.ts";
import type { Command, JobEvent, Started, WorkerData } from "./protocol.ts";
import type { Decoder } from "./runners/decoder.ts";

const { weights, device, headSize, gateFlags } = workerData as WorkerData;
const gate = new ExitGate(gateFlags);

async function runJob(decoder: Decoder, job: Job, port: MessagePort, cancelled: AbortSignal): Promise<void> {
  const send = (event: JobEvent): void => port.postMessage(event);
  const throwIfCancelled = (): void => {
    cancelled.throwIfAborted();
    gate.throwIfClosed();
  };
  try {
    const pick = createSampler(job.sampling, job.prompt, job.seed);
    const tokens = [...job.prompt];
    for (let count = 0; count < job.limit; count++) {
      const token = pick(await gate.pass(() => decoder.logitsAfter(tokens, throwIfCancelled)));
      send(token);
      if (job.endTokens.includes(token)) break;
      tokens.push(token);
    }
    send("done");
  } catch (error) {
    if (!cancelled.aborted) send({ error: error as Error });
  } finally {
    port.close();
  }
}

function serve(decoder: Decoder, parent: MessagePort): void {
  let queue = Promise.resolve();
  parent.on("message", (command: Command) => {
    if (command === "dispose") {
      parent.close();
      queue = queue.then(() => gate.pass(() => decoder.release()));
      return;
    }
    const cancellation = new AbortController();
    // A port reports that it has closed only once it is listening.
    command.port.once("close", () => cancellation.abort()).start();
    queue = queue.then(() => runJob(decoder, command.job, command.port, cancellation.signal));
  });
}

async function start(parent: MessagePort): Promise<Started> {
  try {
    const graph = typeof weights === "string" ? weights : convertedGraph(weights);
    // Loading the library runs native code too.
    const decoder = await gate.pass(async () => (await import("./open.ts")).openDecoder(graph, device, headSize));
    serve(decoder, parent);
    return { device: decoder.device };
  } catch (error) {
    return { error: error as Error };
  }
}

parentPort?.postMessage(await start(parentPort));
