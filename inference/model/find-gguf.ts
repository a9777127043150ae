// The way in to GGUF weights, whose code only those who have some load.
import type { ModelFiles } from "../../sources/files.ts";
import type { WeightFiles } from "../engine/weight-files.ts";
import type { Dtype } from "../options/dtype.ts";

export async function findGgufWeights(
  files: ModelFiles,
  dtype: Dtype | undefined,
  mostWidened = 0,
): Promise<WeightFiles | undefined> {
  const { gguf } = files;
  return gguf && (await import("./gguf-weights.ts")).ggufWeights({ ...files, gguf }, dtype, mostWidened);
}
