import { hasFile, labelOf, type ModelFiles, readConfig } from "../../sources/files.ts";
import { isObject } from "../../sources/json.ts";
import { ModelError } from "../../workers/model-error.ts";
import type { Architecture } from "../architectures/architecture.ts";
import type { Conversion } from "../architectures/convert.ts";
import { readArchitecture } from "../architectures/read-architecture.ts";
import { type Dtype, precisionOf } from "../options/dtype.ts";
import type { Config } from "../weights/config.ts";
import {
  chooseExport,
  type ExportedGraphs,
  type Exports,
  fetchExport,
  findExports,
  missingGraph,
} from "../weights/export-files.ts";

/** The paths of an ONNX export, or safetensors to build one from. */
export type Weights = (ExportedGraphs & { isInt8: boolean }) | Conversion;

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
const MODELOPT_CONFIG = "hf_quant_config.json";

function refuseModelOpt(files: ModelFiles): ModelError {
  const remedy = "Use the model that it was made from, or a GGUF file of that.";
  const stated = `${files.label} is quantized by NVIDIA's ModelOpt (it has ${MODELOPT_CONFIG})`;
  return new ModelError("unsupported", `${stated}, which is not supported. ${remedy}`);
}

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

function fromExport(files: ModelFiles, exports: Exports, chosen: Dtype | undefined): WeightFiles {
  const [preferred] = exports.keys();
  return {
    label: labelOf(files, chooseExport(files, exports, chosen ?? preferred).decoder),
    dtypeOn: (onCpu) => chosen ?? (!onCpu && exports.has("fp16") ? "fp16" : preferred),
    fetch: async (dtype) => ({
      ...(await fetchExport(files, chooseExport(files, exports, dtype))),
      isInt8: dtype === "q8",
    }),
  };
}

function explainNoWeights(files: ModelFiles): ModelError {
  const [label, names] = [files.label, files.list()];
  const other = names.find((name) => /\.(?:bin|gguf|onnx|pth?|safetensors)$/.test(name));
  const wanted = `${SINGLE_FILE}, ${SHARD_INDEX}, model.onnx or onnx/model.onnx`;
  return new ModelError(
    other ? "unsupported" : "not-found",
    `${label} has no weights that chatc can run: it looks for ${wanted}${other ? `, and found ${other}` : ""}.`,
  );
}

interface Extras {
  namedGraphs?: Partial<ExportedGraphs>;
  /** An adapter is to be merged into the weights, which an export has no names for. */
  isAdapted?: boolean;
}

/** Chooses among a model's weights without fetching any. Safetensors come first, since an export may be older. */
export function findWeights(
  files: ModelFiles,
  config: Config,
  dtype: Dtype | undefined,
  { namedGraphs = {}, isAdapted }: Extras = {},
): WeightFiles {
  const exported = findExports(files, namedGraphs);
  if (hasFile(files, SINGLE_FILE) || hasFile(files, SHARD_INDEX)) {
    try {
      if (!hasFile(files, "config.json")) throw new ModelError("not-found", `${files.label} has no config.json`);
      if (hasFile(files, MODELOPT_CONFIG)) throw refuseModelOpt(files);
      return fromSafetensors(files, readArchitecture(config), dtype);
    } catch (refusal) {
      if (!exported.size || isAdapted) throw refusal;
    }
  }
  if (!exported.size) throw namedGraphs.decoder ? missingGraph(files, namedGraphs.decoder) : explainNoWeights(files);
  if (isAdapted) {
    const remedy = "Give the model that it was exported from.";
    throw new ModelError("unsupported", `${files.label} is an ONNX export, which can't take an adapter. ${remedy}`);
  }
  return fromExport(files, exported, dtype);
}
