import type { ModelFiles, OpenFiles, OpenOptions, Source } from "../../sources/files.ts";
import { findWeights, type WeightFiles, type Weights } from "../engine/weight-files.ts";
import type { Dtype } from "../options/dtype.ts";
import type { EngineOptions } from "../options/options.ts";
import { openModelSource } from "../weights/adapter/adapter-files.ts";
import { findGgufWeights } from "./find-gguf.ts";
import { readSettings, type Settings } from "./settings.ts";

export interface OpenedModel {
  files: ModelFiles;
  settings: Settings;
  weights: WeightFiles;
}

/** Finds a model's weights, with its adapter if it has one. Of all the weights, only the adapter's are fetched. */
export async function openModel(
  source: Source,
  options: OpenOptions & Pick<EngineOptions, "adapter" | "dtype"> & { mostWidened?: number },
  openFiles: OpenFiles,
): Promise<OpenedModel> {
  const { files, fetchAdapter } = await openModelSource(source, options, openFiles);
  const settings = await readSettings(files);
  const extras = { namedGraphs: settings.namedGraphs, isAdapted: Boolean(fetchAdapter) };
  const weights =
    (await findGgufWeights(files, options.dtype, options.mostWidened)) ??
    findWeights(files, settings.config, options.dtype, extras);
  if (!fetchAdapter) return { files, settings, weights };
  const { adapter, vocabularySize } = await fetchAdapter();
  const resized = vocabularySize ? { vocabularySize } : {};
  async function fetch(dtype: Dtype, onCpu: boolean): Promise<Weights> {
    const base = await weights.fetch(dtype, onCpu);
    if ("decoder" in base) throw new Error("An export was chosen for an adapter");
    return { ...base, architecture: { ...base.architecture, ...resized }, adapter };
  }
  return { files, settings: { ...settings, ...resized }, weights: { ...weights, fetch } };
}
