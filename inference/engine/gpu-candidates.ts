import { existsSync, readdirSync } from "node:fs";
import type { Candidate } from "../options/devices.ts";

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
