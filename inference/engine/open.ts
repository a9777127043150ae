import { readFileSync } from "node:fs";
import { availableParallelism, cpus } from "node:os";
import { env, InferenceSession } from "onnxruntime-node";
import { outputNames } from "../onnx/graph.ts";
import { type Device, gpuCandidates, type Provider, REQUIREMENTS } from "./devices.ts";
import { Decoder } from "./runners/decoder.ts";

// Failures come back as exceptions, so ONNX Runtime needn't print them too.
env.logLevel = "fatal";
const FATAL_ONLY = 4;

/** Keeps the cache on the GPU. The logits stay out: reading a GPU tensor aborts the process. */
function stateLocations(path: string): Record<string, "gpu-buffer"> {
  const states = outputNames(readFileSync(path)).filter((name) => name.startsWith("present"));
  return Object.fromEntries(states.map((name) => [name, "gpu-buffer"]));
}

function sessionOptions(path: string, device: Provider): InferenceSession.SessionOptions {
  // ONNX Runtime counts the machine's cores, even those that this process may not use.
  const confined = availableParallelism() < cpus().length;
  return {
    executionProviders: [device],
    logSeverityLevel: FATAL_ONLY,
    intraOpNumThreads: confined ? availableParallelism() : 0,
    // DirectML doesn't support memory patterns.
    enableMemPattern: device !== "dml",
    ...(device === "webgpu" && { preferredOutputLocation: stateLocations(path) }),
  };
}

async function openOn(path: string, device: Provider, headSize: number | undefined): Promise<Decoder> {
  const session = await InferenceSession.create(path, sessionOptions(path, device));
  try {
    const decoder = new Decoder(session, device, headSize);
    // A provider that lacks an operator or a type may say so only when it runs.
    await decoder.logitsAfter([0, 0]);
    await decoder.logitsAfter([0, 0, 0]);
    return decoder;
  } catch (error) {
    await session.release();
    throw error;
  }
}

export async function openDecoder(path: string, device: Device, headSize?: number): Promise<Decoder> {
  for (const gpu of device === "auto" ? gpuCandidates() : []) {
    const decoder = await openOn(path, gpu, headSize).catch(() => undefined);
    if (decoder) return decoder;
  }
  const provider = device === "auto" ? "cpu" : device;
  return openOn(path, provider, headSize).catch((cause: Error) => {
    const remedy = provider === "cpu" ? "" : `\n${REQUIREMENTS[provider]}`;
    throw new Error(`Can't run ${path} on ${provider}: ${cause.message.trim()}${remedy}`, { cause });
  });
}
