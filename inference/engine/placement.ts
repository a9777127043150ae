// Chooses a device and a runner. Each attempt has a process of its own, so a driver that crashes costs only its turn.
import type { OpenOptions } from "../../sources/files.ts";
import { ModelError } from "../../workers/model-error.ts";
import type { Candidate, Device, PassedOver, Provider } from "../options/devices.ts";
import type { Dtype } from "../options/dtype.ts";
import type { Engine } from "./job.ts";
import type { EngineClient, StartEngine } from "./process/engine-client.ts";
import { LocalEngine } from "./process/local-engine.ts";
import type { CacheKind, Setup } from "./setup.ts";
import type { WeightFiles } from "./weight-files.ts";

export interface Wishes extends Omit<Setup, "weights" | "device" | "cache">, Pick<OpenOptions, "onProgress"> {
  weights: WeightFiles;
  device: Device;
  /** Some real text, on which a GPU must agree with the CPU. */
  trialTokens: number[];
}

/** Where engines run: in Node's processes, or in a browser's workers. */
export interface EngineHost {
  start: StartEngine;
  /** Fails, with what to install, if ONNX Runtime is missing. */
  requireRuntime(): Promise<void>;
  /** The GPUs that "auto" considers, best first. */
  candidates(): Promise<Candidate[]>;
  /** How much of a GPU's memory is free, if that can be told. */
  freeCardBytes?(device: Provider): Promise<number | undefined>;
  /** Whether its GPU has no 16-bit floats, if that can be told beforehand. */
  lacksHalves?(): Promise<boolean>;
  /** Its CPU multiplies by quantized blocks only as plain integers. */
  lacksBlockKernel?: true;
  /** Where the CPU is slower on quantized weights than on floats, the most that are worth widening. */
  mostWidened?: number;
  /** What each needs, for the message when it fails. */
  requirements: Partial<Record<Provider, string>>;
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

/** The parts of its default budget that a paged cache tries, while the device says that it has no room. */
const CACHE_SHARES = [1, 1 / 4, 1 / 16];
const NO_ROOM = /out.?of.?(device.?)?memory|failed to allocate|alloc_failed|exceeds the max/i;

/** Best first. Paged attention exists on two providers, and only for 16-bit activations. */
function cacheKinds(device: Provider, takesHalves: boolean, isExport: boolean): CacheKind[] {
  if (isExport) return ["returned"];
  if (device === "cpu") return ["owned"];
  return (device === "cuda" || device === "webgpu") && takesHalves ? ["paged", "returned"] : ["returned"];
}

/** The process stays alive only if it has answered. */
async function answerOf<T>(engine: EngineClient, call: Promise<T>): Promise<T> {
  try {
    return await call;
  } catch (error) {
    await engine.kill(error as Error);
    const isOfFiles = error instanceof ModelError && error.code !== "device" && error.code !== "crashed";
    throw isOfFiles ? error : new Refusal((error as Error).message, { cause: error });
  }
}

async function placeOn(
  { start, lacksHalves, lacksBlockKernel, freeCardBytes }: EngineHost,
  device: Provider,
  wishes: Wishes,
  passedOver: PassedOver[],
): Promise<Placed> {
  const { weights: files, trialTokens, onProgress, ...rest } = wishes;
  const onCpu = device === "cpu";
  if (!onCpu) {
    const probe = start();
    await answerOf(probe, probe.call("probe", device));
    await probe.kill(new Error("The probe is over"));
  }
  const needsFloats = onCpu || Boolean(await lacksHalves?.());
  const dtype = files.dtypeOn(needsFloats);
  const weights = await files.fetch(dtype, needsFloats);
  if (onCpu && lacksBlockKernel && dtype.startsWith("q") && "precision" in weights) weights.precision.isBytewise = true;
  const kinds = cacheKinds(device, !needsFloats && dtype !== "fp32", "decoder" in weights);
  const cardBytes = await freeCardBytes?.(device);
  const shares = rest.cacheBytes === undefined ? [...CACHE_SHARES] : [1];
  for (;;) {
    const setup: Setup = { ...rest, weights, device, cache: kinds[0], cardBytes, cacheShare: shares[0] };
    const engine = start((written) => onProgress?.({ file: files.label, ...written, converting: true }));
    try {
      const capacity = await answerOf(engine, engine.call("open", { setup, trial: onCpu ? undefined : trialTokens }));
      const contextLength = Math.min(setup.contextLength, capacity);
      return { engine: new LocalEngine(engine, setup, start), device, dtype, contextLength, passedOver };
    } catch (error) {
      if (!(error instanceof Refusal) || kinds.length === 1) throw error;
      if (shares.length > 1 && NO_ROOM.test(error.message)) shares.shift();
      else passedOver.push({ device, reason: `with ${kinds.shift()} attention, ${error.message}` });
    }
  }
}

function explain(refusal: Refusal, device: Provider, { label }: WeightFiles, host: EngineHost): ModelError {
  const crashed = refusal.cause instanceof ModelError && refusal.cause.code === "crashed";
  const message = `Can't run ${label} on ${device}: ${refusal.message}`;
  // What the CPU can't run is the graph's fault.
  if (device === "cpu") return new ModelError(crashed ? "crashed" : "corrupt", message, { cause: refusal.cause });
  return new ModelError("device", `${message}\n${host.requirements[device] ?? `${device} is only for Node.`}`, {
    cause: refusal.cause,
  });
}

export async function placeModel(wishes: Wishes, host: EngineHost): Promise<Placed> {
  const passedOver: PassedOver[] = [];
  for (const { device, obstacle } of wishes.device === "auto" ? await host.candidates() : []) {
    try {
      if (obstacle) throw new Refusal(obstacle);
      return await placeOn(host, device, wishes, passedOver);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      passedOver.push({ device, reason: error.message });
    }
  }
  const device = wishes.device === "auto" ? "cpu" : wishes.device;
  return placeOn(host, device, wishes, passedOver).catch((error: unknown) => {
    throw error instanceof Refusal ? explain(error, device, wishes.weights, host) : error;
  });
}
