// Finds the model to measure. Without one the measures say so, and the rest of the benchmark goes on.

import { mkdirSync, symlinkSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { findWeights, type Weights } from "../../../inference/engine/weight-files.ts";
import { readSettings } from "../../../inference/model/settings.ts";
import type { Dtype } from "../../../inference/options/dtype.ts";
import { hasFile, type ModelFiles } from "../../../sources/files.ts";
import { openFiles } from "../../../sources/open.ts";
import type { Report } from "../../measure.ts";

/** A folder or a Hub id with safetensors. */
export const MODEL: string = process.env.CHATC_BENCH_MODEL || "HuggingFaceTB/SmolLM2-135M-Instruct";
/** One with that model's ONNX export. */
export const EXPORT: string = process.env.CHATC_BENCH_EXPORT || MODEL;

const TEXT_FILES = ["config.json", "generation_config.json", "tokenizer.json", "tokenizer_config.json"];
/** The files that the peer takes for each precision. */
const GRAPHS: [Dtype, string][] = [
  ["fp32", "model.onnx"],
  ["q8", "model_quantized.onnx"],
  ["q4", "model_q4.onnx"],
];

export async function weightsOf(source: string, dtype: Dtype): Promise<Weights> {
  const files = await openFiles(source);
  return findWeights(files, (await readSettings(files)).config, dtype).fetch(dtype, true);
}

async function link(files: ModelFiles, name: string, path: string): Promise<void> {
  mkdirSync(dirname(path), { recursive: true });
  symlinkSync(resolve(await files.path(name)), path);
}

export async function linkTextFiles(files: ModelFiles, folder: string): Promise<void> {
  for (const name of [...TEXT_FILES, "chat_template.jinja"]) {
    if (hasFile(files, name)) await link(files, name, join(folder, name));
  }
}

/** Links the export into `folder` without any safetensors, which chatc would prefer. Gives its precisions. */
export async function linkExport(folder: string): Promise<Dtype[]> {
  const files = await openFiles(EXPORT);
  const partsOf = (graph: string): string[] => files.list().filter((name) => basename(name).startsWith(graph));
  if (!partsOf("model.onnx").length) throw new Error(`${EXPORT} has no model.onnx`);
  await linkTextFiles(files, folder);
  const graphs = GRAPHS.filter(([, graph]) => partsOf(graph).length);
  for (const name of graphs.flatMap(([, graph]) => partsOf(graph))) {
    await link(files, name, join(folder, "onnx", basename(name)));
  }
  return graphs.map(([dtype]) => dtype);
}

export function notMeasured(title: string, method: string, error: Error): Report {
  const remedy = "CHATC_BENCH_MODEL names a model with safetensors, and CHATC_BENCH_EXPORT its ONNX export";
  return { title, method, table: [["No model"]], findings: [`Not measured: ${error.message}. ${remedy}.`] };
}
