// Chooses a device and a runner. Each attempt has a process of its own, so a driver that crashes costs only its turn.
import { createRequire } from "node:module";
import type { OpenOptions } from "../../sources/files.ts";
import { ModelError } from "../../sources/model-error.ts";
import type { Dtype } from "../weights/dtype.ts";
import type { WeightFiles } from "../weights/weight-files.ts";
import { type Device, type PassedOver, type Provider, REQUIREMENTS } from "./devices.ts";
import { type Candidate, gpuCandidates } from "./gpu-candidates.ts";
import type { Engine } from "./job.ts";
import { EngineProcess } from "./process/engine-process.ts";
import { LocalEngine } from "./process/local-engine.ts";
import type { CacheKind, Setup } from "./setup.ts";

export interface Wishes extends Omit<Setup, "weights" | "device" | "cache">, Pick<OpenOptions, "onProgress"> {
  weights: WeightFiles;
  device: Device;
  /** Some real text, on which a GPU must agree with the CPU. */
  trialTokens: number[];
}

export interface Placed {
  engine: Engine;
  device: Provider;
  dtype: Dtype;
  contextLength: number;
  passedOver: PassedOver[];
}

/** A failure of the device, after which another may do. */
class Refusal extends Error {}

export function requireOnnxRuntime(): void {
  try {
    createRequire(import.meta.url).resolve("onnxruntime-node");
  } catch (cause) {
    throw new ModelError(
      "device",
      "Generating needs ONNX Runtime. Install it with `npm install onnxruntime-node` " +
        "(set ONNXRUNTIME_NODE_INSTALL=skip to leave out its CUDA download).",
      { cause },
    );
  }
}

/** Best first. Paged attention exists on two providers, and only for 16-bit activations. */
function cacheKinds(device: Provider, dtype: Dtype, isExport: boolean): CacheKind[] {
  if (isExport) return ["returned"];
  if (device === "cpu") return ["owned"];
  return (device === "cuda" || device === "webgpu") && dtype !== "fp32" ? ["paged", "returned"] : ["returned"];
}

/** The process stays alive only if it has answered. */
async function answerOf<T>(engine: EngineProcess, call: Promise<T>): Promise<T> {
  try {
    return await call;
  } catch (error) {
    await engine.kill(error as Error);
    const isOfFiles = error instanceof ModelError && error.code !== "device" && error.code !== "crashed";
    throw isOfFiles ? error : new Refusal((error as Error).message, { cause: error });
  }
}

async function placeOn(device: Provider, wishes: Wishes, passedOver: PassedOver[]): Promise<Placed> {
  const { weights: files, trialTokens, onProgress, ...rest } = wishes;
  const onCpu = device === "cpu";
  if (!onCpu) {
    const probe = new EngineProcess();
    await answerOf(probe, probe.call("probe", device));
    await probe.kill(new Error("The probe is over"));
  }
  const dtype = files.dtypeOn(onCpu);
  const weights = await files.fetch(dtype, onCpu);
  const kinds = cacheKinds(device, dtype, "decoder" in weights);
  for (let index = 0; ; index++) {
    const setup: Setup = { ...rest, weights, device, cache: kinds[index] };
    const engine = new EngineProcess((written) => onProgress?.({ file: files.label, ...written, converting: true }));
    try {
      const capacity = await answerOf(engine, engine.call("open", { setup, trial: onCpu ? undefined : trialTokens }));
      const contextLength = Math.min(setup.contextLength, capacity);
      return { engine: new LocalEngine(engine, setup), device, dtype, contextLength, passedOver };
    } catch (error) {
      if (!(error instanceof Refusal) || index + 1 === kinds.length) throw error;
      passedOver.push({ device, reason: `with paged attention, ${error.message}` });
    }
  }
}

function explain(refusal: Refusal, device: Provider, { label }: WeightFiles): ModelError {
  const crashed = refusal.cause instanceof ModelError && refusal.cause.code === "crashed";
  const message = `Can't run ${label} on ${device}: ${refusal.message}`;
  // What the CPU can't run is the graph's fault.
  if (device === "cpu") return new ModelError(crashed ? "crashed" : "corrupt", message, { cause: refusal.cause });
  return new ModelError("device", `${message}\n${REQUIREMENTS[device]}`, { cause: refusal.cause });
}

export async function placeModel(wishes: Wishes, candidates: Candidate[] = gpuCandidates()): Promise<Placed> {
  const passedOver: PassedOver[] = [];
  for (const { device, obstacle } of wishes.device === "auto" ? candidates : []) {
    try {
      if (obstacle) throw new Refusal(obstacle);
      return await placeOn(device, wishes, passedOver);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      passedOver.push({ device, reason: error.message });
    }
  }
  const device = wishes.device === "auto" ? "cpu" : wishes.device;
  return placeOn(device, wishes, passedOver).catch((error: unknown) => {
    throw error instanceof Refusal ? explain(error, device, wishes.weights) : error;
  });
}
