import { packagePath, resolveFrom } from "../../compiler/bundle/package-path.ts";
import { ModelError } from "../../workers/model-error.ts";
import { freeCardBytes, gpuCandidates } from "./gpu-candidates.ts";
import type { EngineHost } from "./placement.ts";
import { EngineProcess } from "./process/engine-process.ts";

export const NODE_ENGINES: EngineHost = {
  start: (onConverted) => new EngineProcess(onConverted),
  candidates: async () => gpuCandidates(),
  freeCardBytes,
  async requireRuntime() {
    if (resolveFrom(packagePath("package.json"), "onnxruntime-node")) return;
    throw new ModelError(
      "device",
      "Generating needs ONNX Runtime. Install it with `npm install onnxruntime-node` " +
        "(set ONNXRUNTIME_NODE_INSTALL=skip to leave out its CUDA download).",
    );
  },
  requirements: {
    cuda:
      "CUDA needs Linux x64, an NVIDIA driver, the CUDA libraries (with cuDNN for an ONNX export), and ONNX Runtime's CUDA provider, which " +
      "`ONNXRUNTIME_NODE_INSTALL=cuda12 node node_modules/onnxruntime-node/script/install` downloads.",
    webgpu:
      "WebGPU needs Windows, Apple Silicon, or Linux x64 with the Vulkan loader (libvulkan1) and a Vulkan driver.",
    dml: "DirectML needs Windows and a DirectX 12 driver.",
    coreml: "Core ML needs macOS on Apple Silicon.",
  },
};
