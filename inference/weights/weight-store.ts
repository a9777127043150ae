import type { DataFile } from "../onnx/data-file.ts";
import { toFloat16 } from "../onnx/float16.ts";
import type { Graph } from "../onnx/graph.ts";
import type { Dtype, Precision } from "../options/dtype.ts";
import type { Activation, BlockForm } from "./blocks/block-form.ts";
import { bytewiseBlocks } from "./blocks/bytewise.ts";
import { packedBlocks } from "./blocks/packed.ts";
import { type Bits, quantize } from "./quantize.ts";
import { chain, mapPieces, type QuantizedRows, type Tensor } from "./tensor-source.ts";

/** A stored matrix, one row an output as PyTorch has it, and the two things that a graph does with one. */
export interface Matrix {
  multiply(input: string): string;
  pickRows(ids: string): string;
}

export interface Activations {
  activation: Activation;
  /** They are [1, tokens, features], not [tokens, features]. Only the CPU can multiply those by rows of weights. */
  hasBatchAxis?: true;
}

/** Read only if the data file doesn't have the tensor yet. */
type Pieces = Iterable<Float32Array>;

const NIBBLE_BLOCK_SIZE = 32;

/** Neighbours of one layout are one multiplication. */
function joinAlike(parts: QuantizedRows[]): QuantizedRows[] {
  const runs: QuantizedRows[] = [];
  for (const part of parts) {
    const last = runs.at(-1);
    if (!last || JSON.stringify(last.layout) !== JSON.stringify(part.layout)) runs.push(part);
    else runs[runs.length - 1] = { ...last, rows: last.rows + part.rows, pieces: chain([last.pieces, part.pieces]) };
  }
  return runs;
}

/**
 * Puts weights in a graph, stored at a chosen precision. What is stored doesn't depend on the activations' type, so a GPU's
 * data file also serves the CPU's graph that it is compared with. ONNX Runtime does the casts once, as it loads.
 */
export class WeightStore {
  readonly #graph: Graph;
  readonly #data: DataFile;
  readonly #activation: Activation;
  readonly #product: string;
  readonly #byteBlockSize: number;
  readonly #blockForm: BlockForm;

  constructor(graph: Graph, data: DataFile, { activation, hasBatchAxis }: Activations, precision: Precision) {
    this.#graph = graph;
    this.#data = data;
    this.#activation = activation;
    this.#product = hasBatchAxis ? "com.microsoft.FusedMatMul" : "Gemm";
    this.#byteBlockSize = precision.byteBlockSize;
    this.#blockForm = precision.isBytewise ? bytewiseBlocks : packedBlocks;
  }

  floats(name: string, pieces: Pieces, shape: readonly number[]): string {
    return this.#fitted(this.wideFloats(name, pieces, shape), "float32");
  }

  /** They stay float32, whatever the activations are. */
  wideFloats(name: string, pieces: Pieces, shape: readonly number[]): string {
    return this.#graph.external("float32", shape, this.#data.place(name, pieces));
  }

  /** A tensor that comes quantized keeps its own blocks, whatever `dtype` is. */
  matrix(name: string, pieces: Tensor, rows: number, columns: number, dtype: Dtype): Matrix {
    if (pieces.quantized) return this.#kept(name, joinAlike(pieces.quantized), columns);
    if (dtype === "q8" || dtype === "q4") return this.#quantized(name, pieces, rows, columns, dtype === "q8" ? 8 : 4);
    const graph = this.#graph;
    const element = dtype === "fp16" ? "float16" : "float32";
    const extent = this.#data.place(name, dtype === "fp16" ? mapPieces(pieces, toFloat16) : pieces);
    const stored = graph.external(element, [rows, columns], extent);
    return {
      multiply: (input) => graph.apply(this.#product, [input, this.#fitted(stored, element)], { transB: 1 }),
      pickRows: (ids) => this.#fitted(graph.apply("Gather", [stored, ids]), element),
    };
  }

  #fitted(value: string, element: Activation): string {
    return element === this.#activation ? value : this.#graph.cast(value, this.#activation);
  }

  #quantized(name: string, pieces: Pieces, rows: number, columns: number, bits: Bits): Matrix {
    const blockSize = bits === 8 ? this.#byteBlockSize : NIBBLE_BLOCK_SIZE;
    const rounded = mapPieces(pieces, (piece) => quantize(piece, columns, bits, blockSize));
    return this.#inBlocks(name, { layout: { bits, blockSize, hasOffsets: false }, rows, pieces: rounded }, columns);
  }

  #kept(name: string, runs: QuantizedRows[], columns: number): Matrix {
    const [first, ...rest] = runs.map((run, index) => this.#inBlocks(index ? `${name}.${index}` : name, run, columns));
    if (!rest.length) return first;
    const products = (input: string): string[] => [first, ...rest].map((matrix) => matrix.multiply(input));
    return { ...first, multiply: (input) => this.#graph.apply("Concat", products(input), { axis: -1 }) };
  }

  #inBlocks(name: string, { layout, rows, pieces }: QuantizedRows, columns: number): Matrix {
    const graph = this.#graph;
    const { blockSize, hasOffsets } = layout;
    const blocks = Math.ceil(columns / blockSize);
    const scalePieces: Float32Array[] = [];
    const offsetPieces: Float32Array[] = [];
    const codePieces = mapPieces(pieces, ({ codes, scales, offsets }) => {
      scalePieces.push(scales);
      if (offsets) offsetPieces.push(offsets);
      return codes;
    });
    const fitted = (value: string): string => this.#fitted(value, "float32");
    const destination = { graph, data: this.#data, activation: this.#activation, fitted };
    const codes = this.#blockForm(destination, name, { layout, rows, columns, blocks, codePieces, scalePieces });
    const offsets = hasOffsets ? this.matrix(`${name}.offsets`, offsetPieces, rows, blocks, "fp32") : undefined;
    return {
      multiply: (input) => {
        const product = codes.multiply(input);
        if (!offsets) return product;
        // The fast kernels take no fractional zero point. But an offset only multiplies its block's sum.
        const inBlocks = graph.reshape(input, -1, blocks, blockSize);
        const sums = graph.apply("ReduceSum", [inBlocks, graph.integers(2)], { keepdims: 0 });
        return graph.apply("Add", [product, offsets.multiply(sums)]);
      },
      pickRows: (ids) => {
        const scaled = codes.pickBlocks(ids);
        const moved = offsets
          ? graph.apply("Add", [scaled, graph.reshape(offsets.pickRows(ids), 0, blocks, 1)])
          : scaled;
        const padded = graph.reshape(moved, 0, blocks * blockSize);
        return graph.apply("Slice", [padded, graph.integers(0), graph.integers(columns), graph.integers(1)]);
      },
    };
  }
}
