import type { DataFile } from "../../onnx/data-file.ts";
import type { Graph } from "../../onnx/graph.ts";
import type { BlockLayout } from "../tensor-source.ts";

export type Activation = "float32" | "float16";

/** Where a matrix goes. */
export interface Destination {
  graph: Graph;
  data: DataFile;
  activation: Activation;
  /** A float32 value as the activations' type. */
  fitted(value: string): string;
}

/** A quantized matrix's codes times their scales. Its offsets are left to the caller. */
export interface ScaledCodes {
  multiply(input: string): string;
  /** Gives [ids, blocks, a block's values]. */
  pickBlocks(ids: string): string;
}

/** Its pieces are whole rows, as in `Blocks`. The scales are there only once the codes have been read. */
export interface BlockMatrix {
  layout: BlockLayout;
  rows: number;
  columns: number;
  /** In a row. */
  blocks: number;
  codePieces: Iterable<Uint8Array>;
  scalePieces: Iterable<Float32Array>;
}

/** One way to store blocks and to multiply by them. It reads the pieces once, unless the data file has the matrix. */
export type BlockForm = (to: Destination, name: string, matrix: BlockMatrix) => ScaledCodes;
