import { existsSync, readdirSync } from "node:fs";

export const DEVICES = ["auto", "cpu", "cuda", "webgpu", "dml", "coreml"] as const;

export type Device = (typeof DEVICES)[number];

/** One of ONNX Runtime's execution providers. */
export type Provider = Exclude<Device, "auto">;

export const REQUIREMENTS: Record<Exclude<Provider, "cpu">, string> = {
  cuda:
    "CUDA needs Linux x64, an NVIDIA driver, the CUDA and cuDNN libraries, and ONNX Runtime's CUDA provider, which " +
    "`ONNXRUNTIME_NODE_INSTALL=cuda12 node node_modules/onnxruntime-node/script/install` downloads.",
  webgpu: "WebGPU needs Windows, Apple Silicon, or Linux x64 with the Vulkan loader (libvulkan1) and a Vulkan driver.",
  dml: "DirectML needs Windows and a DirectX 12 driver.",
  coreml: "Core ML needs macOS on Apple Silicon.",
};

// Without a GPU's device file, WebGPU could only find a software driver, which is slower than the CPU provider.
function linuxGpus(): Provider[] {
  if (existsSync("/dev/nvidiactl")) return ["cuda", "webgpu"];
  return existsSync("/dev/dri") && readdirSync("/dev/dri").some((name) => name.startsWith("render")) ? ["webgpu"] : [];
}

/** The GPU providers that "auto" tries here, best first. */
export function gpuCandidates(): Provider[] {
  if (process.platform === "win32") return ["dml", "webgpu"];
  if (process.platform === "darwin") return ["webgpu", "coreml"];
  return linuxGpus();
}
