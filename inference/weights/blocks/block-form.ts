import type { DataFile } from "../../onnx/data-file.ts";
import type { Graph } from "../../onnx/graph.ts";
import type { Bits } from "../quantize.ts";
import type { Blocks } from "../tensor-source.ts";

export type Activation = "float32" | "float16";

/** Where a matrix goes. */
export interface Destination {
  graph: Graph;
  data: DataFile;
  activation: Activation;
  /** A float32 value as the activations' type. */
  fitted(value: string): string;
}

/** A quantized matrix's codes times their scales. */
export interface ScaledCodes {
  multiply(input: string): string;
  /** Gives [ids, blocks, a block's values]. */
  pickBlocks(ids: string): string;
}

/** A matrix in blocks that have no offsets. */
export interface BlockMatrix {
  bits: Bits;
  blockSize: number;
  hasZeroPoints?: boolean;
  /** Its scales may be stored in 16 bits. */
  hasShortScales?: boolean;
  rows: number;
  columns: number;
  /** In a row. */
  blocks: number;
  pieces: Iterable<Blocks>;
}

/** One way to store blocks and to multiply by them. It reads the pieces once, unless the data file has the matrix. */
export type BlockForm = (to: Destination, name: string, matrix: BlockMatrix) => ScaledCodes;
