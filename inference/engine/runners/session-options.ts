import type { InferenceSession } from "onnxruntime-node";
import type { Provider } from "../../options/devices.ts";
import { defaultThreads } from "../machine.ts";

const FATAL_ONLY = 4;

export interface SessionSettings {
  device: Provider;
  threads?: number;
  /** Where the external data is of a graph that is given as bytes. */
  dataFolder?: string;
  /** Outputs that stay in WebGPU's memory. JavaScript can't read them: trying aborts the process. */
  residentOutputs?: string[];
  /** For a few runs: the weights stay in their file, neither widened nor repacked. */
  isBrief?: boolean;
  /** Keeps the memory of one run for the next, and never gives it back. */
  hasArena?: boolean;
}

export function sessionOptions(settings: SessionSettings): InferenceSession.SessionOptions {
  const { device, threads = defaultThreads(), dataFolder, residentOutputs, isBrief, hasArena = false } = settings;
  // By default WebGPU adds up a product of 16-bit matrices in 16 bits.
  const provider = device === "webgpu" ? { name: device, enableMatmulFp32Accumulation: true } : device;
  return {
    executionProviders: [provider],
    logSeverityLevel: FATAL_ONLY,
    intraOpNumThreads: threads,
    enableCpuMemArena: hasArena,
    // A pattern is kept for each shape, which changes at every step.
    enableMemPattern: false,
    graphOptimizationLevel: isBrief ? "disabled" : "all",
    extra: {
      session: {
        disable_prepacking: isBrief ? "1" : "0",
        // Weights that go through CUDA's arena leave a copy in host memory, and make the arena take more of the card.
        ...(device === "cuda" && { use_device_allocator_for_initializers: "1" }),
        ...(dataFolder && { model_external_initializers_file_folder_path: dataFolder }),
      },
    },
    ...(residentOutputs && {
      preferredOutputLocation: Object.fromEntries(residentOutputs.map((name) => [name, "gpu-buffer"] as const)),
    }),
  };
}
