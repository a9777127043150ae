import { hasFile, labelOf, type ModelFiles, readConfig } from "../../sources/files.ts";
import { isObject } from "../../sources/json.ts";
import { ModelError } from "../../sources/model-error.ts";
import type { Architecture } from "../architectures/architecture.ts";
import type { Conversion } from "../architectures/convert.ts";
import { readArchitecture } from "../architectures/read-architecture.ts";
import type { Config } from "../config.ts";
import { DTYPES, type Dtype, precisionOf } from "./dtype.ts";

/** The path of an ONNX graph, or safetensors to build one from. */
export type Weights = string | Conversion;

/** The weights that a model has to offer. None is fetched until it is asked for. */
export interface WeightFiles {
  label: string;
  /** The window that a graph built from them has tables for. */
  contextLength?: number;
  dtypeOn(onCpu: boolean): Dtype;
  fetch(dtype: Dtype, onCpu: boolean): Promise<Weights>;
}

const SINGLE_FILE = "model.safetensors";
const SHARD_INDEX = "model.safetensors.index.json";
const EXPORT_STEMS = ["onnx/model", "onnx/decoder_model_merged", "model", "decoder_model_merged"];
const EXPORT_SUFFIXES: Record<Dtype, string[]> = {
  fp32: [""],
  fp16: ["_fp16"],
  q8: ["_quantized", "_int8", "_uint8"],
  q4: ["_q4", "_q4f16"],
};

async function shardNames(files: ModelFiles): Promise<string[]> {
  if (hasFile(files, SINGLE_FILE)) return [SINGLE_FILE];
  const label = labelOf(files, SHARD_INDEX);
  const shardOf = (await readConfig(files, SHARD_INDEX))?.weight_map;
  if (!isObject(shardOf)) throw new ModelError("corrupt", `${label} has no weight_map`);
  const names = [...new Set(Object.values(shardOf).map(String))];
  const missing = names.find((name) => !hasFile(files, name));
  if (missing !== undefined) throw new ModelError("not-found", `${label} lists ${missing}, which is missing`);
  return names;
}

function fromSafetensors(files: ModelFiles, architecture: Architecture, chosen: Dtype | undefined): WeightFiles {
  return {
    label: files.label,
    contextLength: architecture.contextLength,
    dtypeOn: (onCpu) => chosen ?? (onCpu ? "fp32" : "fp16"),
    async fetch(dtype, onCpu) {
      const weightFiles = await Promise.all((await shardNames(files)).map((name) => files.path(name)));
      return { architecture, weightFiles, precision: precisionOf(dtype, onCpu) };
    },
  };
}

function exportName(files: ModelFiles, dtype: Dtype): string | undefined {
  const candidates = EXPORT_STEMS.flatMap((stem) => EXPORT_SUFFIXES[dtype].map((suffix) => `${stem}${suffix}.onnx`));
  return candidates.find((name) => hasFile(files, name));
}

function fromExport(files: ModelFiles, available: Dtype[], chosen: Dtype | undefined): WeightFiles {
  function graphOf(dtype: Dtype): string {
    const graph = exportName(files, dtype);
    if (graph) return graph;
    throw new ModelError("not-found", `${files.label} has no ${dtype} ONNX file. It has: ${available.join(", ")}`);
  }

  return {
    label: labelOf(files, graphOf(chosen ?? available[0])),
    dtypeOn: (onCpu) => chosen ?? (!onCpu && available.includes("fp16") ? "fp16" : available[0]),
    async fetch(dtype) {
      const graph = graphOf(dtype);
      const data = files.list().filter((name) => name.startsWith(`${graph}_data`) || name === `${graph}.data`);
      return (await Promise.all([graph, ...data].map((name) => files.path(name))))[0];
    },
  };
}

function explainNoWeights(files: ModelFiles): ModelError {
  const [label, names] = [files.label, files.list()];
  if (names.includes("adapter_config.json")) {
    const remedy = "Merge it into its base model (PEFT's merge_and_unload).";
    return new ModelError("unsupported", `${label} holds an adapter, not a whole model. ${remedy}`);
  }
  const other = names.find((name) => /\.(?:bin|gguf|onnx|pth?|safetensors)$/.test(name));
  const wanted = `${SINGLE_FILE}, ${SHARD_INDEX}, model.onnx or onnx/model.onnx`;
  return new ModelError(
    other ? "unsupported" : "not-found",
    `${label} has no weights that chatc can run: it looks for ${wanted}${other ? `, and found ${other}` : ""}.`,
  );
}

/** Chooses among a model's weights without fetching any. Safetensors come first, since an export may be older. */
export function findWeights(files: ModelFiles, config: Config, dtype: Dtype | undefined): WeightFiles {
  const exported = DTYPES.filter((candidate) => exportName(files, candidate));
  if (hasFile(files, SINGLE_FILE) || hasFile(files, SHARD_INDEX)) {
    try {
      if (!hasFile(files, "config.json")) throw new ModelError("not-found", `${files.label} has no config.json`);
      return fromSafetensors(files, readArchitecture(config), dtype);
    } catch (refusal) {
      if (!exported.length) throw refusal;
    }
  }
  if (!exported.length) throw explainNoWeights(files);
  return fromExport(files, exported, dtype);
}
