// Which of a model's files make up its ONNX export, at each precision.
import { hasFile, labelOf, type ModelFiles } from "../../sources/files.ts";
import { ModelError } from "../../workers/model-error.ts";
import { DTYPES, type Dtype } from "../options/dtype.ts";

/** The graphs of an export, by name or by path. */
export interface ExportedGraphs {
  decoder: string;
  /** Turns ids into what a decoder takes in their place, where a model also reads images or sound. */
  embedding?: string;
}

export type Exports = Map<Dtype, ExportedGraphs>;

const DECODER_STEMS = ["onnx/model", "onnx/decoder_model_merged", "model", "decoder_model_merged"];
const SUFFIXES: Record<Dtype, string[]> = {
  fp32: [""],
  fp16: ["_fp16"],
  q8: ["_quantized", "_int8", "_uint8"],
  q4: ["_q4"],
  q4f16: ["_q4f16"],
};
/** onnxruntime-genai's files have free names, such as phi3-mini-cpu-int4-rtn.onnx. Of two that fit, the first counts. */
const NAME_HINTS: [Dtype, RegExp][] = [
  ["q4f16", /q4f16/i],
  ["q4", /int4|q4/i],
  ["q8", /int8|quantized/i],
  ["fp16", /fp16/i],
];

function firstGraph(files: ModelFiles, stems: string[], dtypes: readonly Dtype[]): string | undefined {
  const suffixes = dtypes.flatMap((dtype) => SUFFIXES[dtype]);
  return stems.flatMap((stem) => suffixes.map((end) => `${stem}${end}.onnx`)).find((name) => hasFile(files, name));
}

/** Of the decoder's own precision, or else of the best there is. */
function embeddingBeside(files: ModelFiles, decoder: string, dtype: Dtype): string | undefined {
  return firstGraph(files, [decoder.replace(/[^/]*$/, "embed_tokens")], [dtype, ...DTYPES]);
}

/** The default comes first: the graph that genai_config.json names, else the most precise. */
export function findExports(files: ModelFiles, named: Partial<ExportedGraphs>): Exports {
  const exports: Exports = new Map();
  if (named.decoder && hasFile(files, named.decoder)) {
    const { decoder } = named;
    const dtype = NAME_HINTS.find(([, hint]) => hint.test(decoder))?.[0] ?? "fp32";
    exports.set(dtype, { decoder, embedding: named.embedding ?? embeddingBeside(files, decoder, dtype) });
  }
  for (const dtype of DTYPES) {
    const decoder = exports.has(dtype) ? undefined : firstGraph(files, DECODER_STEMS, [dtype]);
    if (decoder) exports.set(dtype, { decoder, embedding: embeddingBeside(files, decoder, dtype) });
  }
  return exports;
}

export function chooseExport(files: ModelFiles, exports: Exports, dtype: Dtype): ExportedGraphs {
  const graphs = exports.get(dtype) ?? (dtype === "q4" ? exports.get("q4f16") : undefined);
  if (!graphs) {
    const available = [...exports.keys()].join(", ");
    throw new ModelError("not-found", `${files.label} has no ${dtype} ONNX file. It has: ${available}`);
  }
  if (graphs.embedding && !hasFile(files, graphs.embedding)) throw missingGraph(files, graphs.embedding);
  return graphs;
}

export function missingGraph(files: ModelFiles, name: string): ModelError {
  return new ModelError("not-found", `${labelOf(files, "genai_config.json")} names ${name}, which is missing`);
}

/** Fetches the graphs with their external data, and gives their paths. */
export async function fetchExport(files: ModelFiles, graphs: ExportedGraphs): Promise<ExportedGraphs> {
  function fetchGraph(graph: string): Promise<string> {
    const data = files.list().filter((name) => name.startsWith(`${graph}_data`) || name === `${graph}.data`);
    return files.graphPath(graph, data);
  }
  const [decoder, embedding] = await Promise.all([
    fetchGraph(graphs.decoder),
    graphs.embedding && fetchGraph(graphs.embedding),
  ]);
  return { decoder, embedding };
}
