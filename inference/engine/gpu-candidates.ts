import { execFile } from "node:child_process";
import { existsSync, readdirSync } from "node:fs";
import { promisify } from "node:util";
import type { Candidate, Provider } from "../options/devices.ts";

function linuxCandidates(): Candidate[] {
  const hasNvidia = existsSync("/dev/nvidiactl");
  const hasGpu =
    hasNvidia || (existsSync("/dev/dri") && readdirSync("/dev/dri").some((name) => name.startsWith("render")));
  return [
    { device: "cuda", obstacle: hasNvidia ? undefined : "there is no NVIDIA driver (/dev/nvidiactl)" },
    // WebGPU could still find a software driver, which is slower than the CPU provider.
    { device: "webgpu", obstacle: hasGpu ? undefined : "there is no GPU (/dev/dri/render*)" },
  ];
}

/**
 * Best first: those with paged attention lead. Core ML is left to be asked for, as it hands a decoder's fused operators
 * back to the CPU, and so would pass a trial only to be slower.
 */
export function gpuCandidates(): Candidate[] {
  if (process.platform === "win32") return [{ device: "webgpu" }, { device: "dml" }];
  return process.platform === "darwin" ? [{ device: "webgpu" }] : linuxCandidates();
}

const MEBIBYTE = 2 ** 20;

/**
 * ONNX Runtime doesn't tell how much memory a GPU has, but NVIDIA's driver does. CUDA may number the cards otherwise
 * than `nvidia-smi`, so of several the fullest counts, unless CUDA_VISIBLE_DEVICES names one.
 */
export async function freeCardBytes(device: Provider): Promise<number | undefined> {
  if (device !== "cuda") return undefined;
  const [named] = (process.env.CUDA_VISIBLE_DEVICES ?? "").split(",");
  const flags = ["--query-gpu=memory.free", "--format=csv,noheader,nounits", ...(named ? [`--id=${named}`] : [])];
  const { stdout } = await promisify(execFile)("nvidia-smi", flags, { timeout: 10_000 }).catch(() => ({ stdout: "" }));
  const free = stdout.match(/^\d+$/gm);
  return free ? Math.min(...free.map(Number)) * MEBIBYTE : undefined;
}
