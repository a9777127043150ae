import { realpathSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DataFile } from "../onnx/data-file.ts";
import { cachedFolder } from "../onnx/graph-cache.ts";
import type { Dtype } from "../weights/dtype.ts";
import { Checkpoint } from "../weights/safetensors.ts";
import type { Architecture } from "./architecture.ts";
import { TransformerBuilder } from "./transformer.ts";

/** Raise this whenever the same weights would give a different graph, so that cached ones are built again. */
const FORMAT_VERSION = 2;
const GRAPH_FILE = "model.onnx";
const DATA_FILE = "model.onnx.data";

export interface Conversion {
  architecture: Architecture;
  weightFiles: string[];
  dtype: Dtype;
}

// Hashing gigabytes would slow every start. The change time catches a copy that keeps size and modification time.
function fingerprint(path: string): string {
  const { size, mtimeNs, ctimeNs } = statSync(path, { bigint: true });
  return [size, mtimeNs, ctimeNs].join();
}

/** The path of the ONNX graph for some safetensors, which is built the first time. */
export function convertedGraph({ architecture, weightFiles, dtype }: Conversion): string {
  const entry = {
    slot: [weightFiles.map((path) => realpathSync(path)), dtype],
    version: [FORMAT_VERSION, architecture, weightFiles.map(fingerprint)],
    files: [GRAPH_FILE, DATA_FILE],
  };
  const folder = cachedFolder(entry, (partial) => {
    const checkpoint = new Checkpoint(weightFiles);
    const data = new DataFile(join(partial, DATA_FILE));
    try {
      const graph = new TransformerBuilder(architecture, checkpoint, dtype, data).build();
      writeFileSync(join(partial, GRAPH_FILE), graph.encode(), { flush: true });
    } finally {
      data.close();
    }
  });
  return join(folder, GRAPH_FILE);
}
