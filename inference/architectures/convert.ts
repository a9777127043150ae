import { DATA_FILE, INDEX_FILE, type OnWritten, openDataFile, writeDataFile } from "../onnx/data-file.ts";
import type { Graph } from "../onnx/graph.ts";
import { cachedFolder } from "../onnx/graph-cache.ts";
import type { Precision } from "../options/dtype.ts";
import { AdaptedSource } from "../weights/adapter/adapted-source.ts";
import type { Adapter } from "../weights/adapter/lora-config.ts";
import { GgufCheckpoint, type GgufConversion } from "../weights/gguf/checkpoint.ts";
import { Checkpoint } from "../weights/safetensors.ts";
import { fingerprint, identityOf } from "../weights/stored-file.ts";
import { EMBEDDING, HEAD } from "../weights/tensor-names.ts";
import { areEqual } from "../weights/tensor-source.ts";
import type { Architecture } from "./architecture.ts";
import type { CacheDesign } from "./attention/cache-design.ts";
import { RETURNED_CACHE } from "./attention/returned.ts";
import { Layers, type Weighted } from "./layers.ts";
import { familyOf } from "./read-architecture.ts";

/** Raise this whenever the same weights would give a different data file, so that cached ones are built again. */
const FORMAT_VERSION = 5;

export interface Conversion {
  architecture: Architecture;
  weightFiles: string[];
  precision: Precision;
  /** Set where the files are GGUF, not safetensors. */
  gguf?: GgufConversion;
  adapter?: Adapter;
}

export interface Converted {
  /** Where the graphs' external data is. */
  folder: string;
  graph(design: CacheDesign): Uint8Array;
}

function buildGraph(weighted: Weighted, design: CacheDesign): Graph {
  const layers = new Layers(weighted, design);
  layers.cache.finish(familyOf(layers.model).build(layers, layers.model));
  return layers.graph;
}

/** Weights in the form that ONNX Runtime loads. The weights are written the first time; a graph is quick to make. */
export function convert(
  { architecture: stated, weightFiles, precision, gguf, adapter }: Conversion,
  onWritten?: OnWritten,
): Converted {
  const base = gguf ? new GgufCheckpoint(weightFiles, gguf) : new Checkpoint(weightFiles);
  if (stated.tiedEmbeddings && base instanceof Checkpoint) base.fallBack(EMBEDDING, HEAD);
  const paths = adapter ? [...weightFiles, adapter.file] : weightFiles;
  const entry = {
    slot: [paths.map(identityOf), precision, gguf?.keptBits],
    version: [FORMAT_VERSION, stated, paths.map(fingerprint), adapter?.lora],
    files: [DATA_FILE, INDEX_FILE],
  };
  const folder = cachedFolder(entry, (partial) => {
    // As in transformers, an output layer that was trained apart is used even if config.json says that it is tied.
    const shape = [stated.vocabularySize, stated.hiddenSize];
    const isTied =
      stated.tiedEmbeddings && (!base.has(HEAD) || areEqual(base.read(HEAD, shape), base.read(EMBEDDING, shape)));
    const adapted = adapter && new AdaptedSource(base, isTied, adapter);
    const tiedEmbeddings = isTied && !adapted?.untiesEmbedding(shape);
    const weighted = { architecture: { ...stated, tiedEmbeddings }, tensors: adapted ?? base, precision };
    // Every design's graph has the same weights, so building any one writes them.
    writeDataFile(partial, (data) => buildGraph({ ...weighted, data }, RETURNED_CACHE), onWritten);
    adapted?.checkAllRead();
  });
  const tensors = adapter ? new AdaptedSource(base, stated.tiedEmbeddings, adapter) : base;
  const data = openDataFile(folder);
  const architecture = { ...stated, tiedEmbeddings: !data.has("lm_head") };
  return {
    folder,
    graph: (design) => buildGraph({ architecture, tensors, precision, data }, design).encode(),
  };
}
