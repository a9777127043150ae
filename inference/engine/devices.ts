export const DEVICES = ["auto", "cpu", "cuda", "webgpu", "dml", "coreml"] as const;

export type Device = (typeof DEVICES)[number];

/** One of ONNX Runtime's execution providers. */
export type Provider = Exclude<Device, "auto">;

/** A device, or a way of running on one, that was not taken. */
export interface PassedOver {
  device: Provider;
  reason: string;
}

export const REQUIREMENTS: Record<Exclude<Provider, "cpu">, string> = {
  cuda:
    "CUDA needs Linux x64, an NVIDIA driver, the CUDA and cuDNN libraries, and ONNX Runtime's CUDA provider, which " +
    "`ONNXRUNTIME_NODE_INSTALL=cuda12 node node_modules/onnxruntime-node/script/install` downloads.",
  webgpu: "WebGPU needs Windows, Apple Silicon, or Linux x64 with the Vulkan loader (libvulkan1) and a Vulkan driver.",
  dml: "DirectML needs Windows and a DirectX 12 driver.",
  coreml: "Core ML needs macOS on Apple Silicon.",
};
