// Stands in for onnxruntime-node. Its classes exist once a session has been asked for.
import type * as Runtime from "onnxruntime-node";
import { ModelError } from "../../../workers/model-error.ts";

export let Tensor: typeof Runtime.Tensor;
export let InferenceSession: typeof Runtime.InferenceSession;

/** The build without WebGPU is half the size, and quicker on the CPU. A worker keeps the one that it first needs. */
export async function loadOnnxRuntime(withGpu: boolean, threads: number): Promise<void> {
  if (InferenceSession) return;
  let runtime: Pick<typeof Runtime, "Tensor" | "InferenceSession" | "env">;
  try {
    runtime = (withGpu ? await import("onnxruntime-web/webgpu") : await import("onnxruntime-web/wasm")) as never;
    runtime.env.logLevel = "fatal";
  } catch (cause) {
    const remedy = "Install it with `npm install onnxruntime-web`.";
    throw new ModelError("unsupported", `Generating in a browser needs ONNX Runtime. ${remedy}`, { cause });
  }
  runtime.env.wasm.numThreads = threads;
  ({ Tensor, InferenceSession } = runtime);
}
