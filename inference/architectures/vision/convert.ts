import { DATA_FILE, type DataFile, INDEX_FILE, openDataFile, writeDataFile } from "../../onnx/data-file.ts";
import type { Graph } from "../../onnx/graph.ts";
import { cachedFolder } from "../../onnx/graph-cache.ts";
import { AdaptedSource } from "../../weights/adapter/adapted-source.ts";
import { Checkpoint } from "../../weights/safetensors.ts";
import { fingerprint, identityOf } from "../../weights/stored-file.ts";
import { towerName } from "../../weights/tensor-names.ts";
import type { TensorSource } from "../../weights/tensor-source.ts";
import type { Conversion } from "../convert.ts";
import { gemma3 } from "./gemma3.ts";
import { idefics3 } from "./idefics3.ts";
import { TOWER_PRECISION, TowerLayers } from "./layers.ts";
import { qwen3_vl } from "./qwen3_vl.ts";
import type { Vision, VisionFamily } from "./tower.ts";

/** Raise this whenever the same weights would give a different data file, so that cached ones are built again. */
const FORMAT_VERSION = 1;

export const VISION_FAMILIES: Record<Vision["family"], VisionFamily> = { idefics3, gemma3, qwen3_vl };

export interface ConvertedTower {
  /** Where the graph's external data is. */
  folder: string;
  graph: Uint8Array;
  /** The embeddings, and then the deepstack features. */
  outputs: string[];
}

function towerOf(checkpoint: Checkpoint): TensorSource {
  const stored = new Map(checkpoint.names().map((name) => [towerName(name), name]));
  return { has: (name) => stored.has(name), read: (name, shape) => checkpoint.read(stored.get(name) ?? name, shape) };
}

/** The vision half has an entry of its own in the graph cache, so it is written only for those who send an image. */
export function convertTower({ architecture, weightFiles, adapter }: Conversion, vision: Vision): ConvertedTower {
  const base = towerOf(new Checkpoint(weightFiles));
  const adapted = adapter && new AdaptedSource(base, false, adapter, "vision");
  let outputs: string[] = [];
  function build(data: DataFile): Graph {
    const layers = new TowerLayers(vision, architecture.hiddenSize, adapted ?? base, data);
    const built = VISION_FAMILIES[vision.family].build(layers, vision);
    outputs = built.map((output) => layers.graph.output(output, "float32"));
    return layers.graph;
  }

  const paths = adapter ? [...weightFiles, adapter.file] : weightFiles;
  const entry = {
    slot: [paths.map(identityOf), TOWER_PRECISION, null, "vision"],
    version: [FORMAT_VERSION, vision, architecture.hiddenSize, paths.map(fingerprint), adapter?.lora],
    files: [DATA_FILE, INDEX_FILE],
  };
  const folder = cachedFolder(entry, (partial) => {
    writeDataFile(partial, build);
    adapted?.checkAllRead();
  });
  const graph = build(openDataFile(folder)).encode();
  return { folder, graph, outputs };
}
