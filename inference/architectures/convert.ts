import { realpathSync, statSync } from "node:fs";
import { DATA_FILE, INDEX_FILE, type OnWritten, openDataFile, writeDataFile } from "../onnx/data-file.ts";
import type { Graph } from "../onnx/graph.ts";
import { cachedFolder } from "../onnx/graph-cache.ts";
import type { Precision } from "../weights/dtype.ts";
import { GgufCheckpoint, type GgufConversion } from "../weights/gguf/checkpoint.ts";
import { Checkpoint } from "../weights/safetensors.ts";
import type { Architecture } from "./architecture.ts";
import type { CacheDesign } from "./attention/cache-design.ts";
import { RETURNED_CACHE } from "./attention/returned.ts";
import { Layers, type Weighted } from "./layers.ts";
import { familyOf } from "./read-architecture.ts";

/** Raise this whenever the same weights would give a different data file, so that cached ones are built again. */
const FORMAT_VERSION = 4;

export interface Conversion {
  architecture: Architecture;
  weightFiles: string[];
  precision: Precision;
  /** Set where the files are GGUF, not safetensors. */
  gguf?: GgufConversion;
}

export interface Converted {
  /** Where the graphs' external data is. */
  folder: string;
  graph(design: CacheDesign): Uint8Array;
}

// Hashing gigabytes would slow every start. The change time catches a copy that keeps size and modification time.
function fingerprint(path: string): string {
  const { size, mtimeNs, ctimeNs } = statSync(path, { bigint: true });
  return [size, mtimeNs, ctimeNs].join();
}

function buildGraph(weighted: Weighted, design: CacheDesign): Graph {
  const layers = new Layers(weighted, design);
  layers.cache.finish(familyOf(layers.model).build(layers, layers.model));
  return layers.graph;
}

/** Weights in the form that ONNX Runtime loads. The weights are written the first time; a graph is quick to make. */
export function convert(
  { architecture: stated, weightFiles, precision, gguf }: Conversion,
  onWritten?: OnWritten,
): Converted {
  const tensors = gguf ? new GgufCheckpoint(weightFiles, gguf) : new Checkpoint(weightFiles);
  if (stated.tiedEmbeddings && tensors instanceof Checkpoint)
    tensors.fallBack("model.embed_tokens.weight", "lm_head.weight");
  const entry = {
    slot: [weightFiles.map((path) => realpathSync(path)), precision, ...(gguf ? [gguf.keptBits] : [])],
    version: [FORMAT_VERSION, stated, weightFiles.map(fingerprint)],
    files: [DATA_FILE, INDEX_FILE],
  };
  const folder = cachedFolder(entry, (partial) => {
    // As in transformers, an output layer that was trained apart is used even if config.json says that it is tied.
    const shape = [stated.vocabularySize, stated.hiddenSize];
    const tiedEmbeddings =
      stated.tiedEmbeddings &&
      !(tensors instanceof Checkpoint && tensors.differs("lm_head.weight", "model.embed_tokens.weight", shape));
    const architecture = { ...stated, tiedEmbeddings };
    // Every design's graph has the same weights, so building any one writes them.
    writeDataFile(partial, (data) => buildGraph({ architecture, tensors, precision, data }, RETURNED_CACHE), onWritten);
  });
  const data = openDataFile(folder);
  const architecture = { ...stated, tiedEmbeddings: !data.has("lm_head") };
  return {
    folder,
    graph: (design) => buildGraph({ architecture, tensors, precision, data }, design).encode(),
  };
}
