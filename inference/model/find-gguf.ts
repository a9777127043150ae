// The way in to GGUF weights, whose code only those who have some load.
import type { ModelFiles } from "../../sources/files.ts";
import { hasGguf } from "../../sources/model-templates.ts";
import type { WeightFiles } from "../engine/weight-files.ts";
import type { Dtype } from "../options/dtype.ts";

/** The files themselves, or the GGUF model among them if they have no other weights. */
export async function withWeights(files: ModelFiles): Promise<ModelFiles> {
  if (files.gguf || !hasGguf(files) || files.list().some((name) => /\.(?:safetensors|onnx)$/.test(name))) return files;
  return (await import("../../sources/gguf.ts")).chooseGguf(files);
}

export async function findGgufWeights(
  files: ModelFiles,
  dtype: Dtype | undefined,
  mostWidened = 0,
): Promise<WeightFiles | undefined> {
  const { gguf } = files;
  return gguf && (await import("./gguf-weights.ts")).ggufWeights({ ...files, gguf }, dtype, mostWidened);
}
