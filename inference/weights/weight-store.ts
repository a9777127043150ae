import type { DataFile } from "../onnx/data-file.ts";
import { toFloat16 } from "../onnx/float16.ts";
import type { Graph } from "../onnx/graph.ts";
import type { Dtype, Precision } from "../options/dtype.ts";
import type { Activation, BlockForm, BlockMatrix, ScaledCodes } from "./blocks/block-form.ts";
import { bytewiseBlocks } from "./blocks/bytewise.ts";
import { foldedBlockCount, foldOffsets } from "./blocks/fold-offsets.ts";
import { packedBlocks } from "./blocks/packed.ts";
import { widenBlocks } from "./blocks/widen-blocks.ts";
import { withSampleFirst } from "./cut-rows.ts";
import { columnSizes, divideColumns, quantize } from "./quantize.ts";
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
  /** For a few runs on the CPU: 16-bit matrices are widened a part at a time, as each is needed. */
  widensLate?: true;
}

/** Read only if the data file doesn't have the tensor yet. */
type Pieces = Iterable<Float32Array>;

const NIBBLE_BLOCK_SIZE = 32;
const MOST_WIDENED_AT_ONCE = 2 ** 22;
/** The longest blocks that a file's 5- and 6-bit codes are gathered into on the CPU. */
const WIDEST_BLOCK_SIZE = 128;

const formOf = ({ layout }: QuantizedRows): string => [layout.bits, layout.blockSize, layout.hasOffsets].join();

/** Neighbours of one layout are one multiplication. */
function joinAlike(parts: QuantizedRows[]): QuantizedRows[] {
  const runs: QuantizedRows[] = [];
  for (const part of parts) {
    const last = runs.at(-1);
    if (!last || formOf(last) !== formOf(part)) runs.push(part);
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
  readonly #widensLate: boolean;
  readonly #hasBatchAxis: boolean;
  readonly #byteBlockSize: number;
  readonly #widestBlockSize: number;
  readonly #blockForm: BlockForm;

  constructor(graph: Graph, data: DataFile, activations: Activations, precision: Precision) {
    const { activation, hasBatchAxis, widensLate = false } = activations;
    this.#widensLate = widensLate;
    this.#graph = graph;
    this.#data = data;
    this.#activation = activation;
    this.#product = hasBatchAxis ? "com.microsoft.FusedMatMul" : "Gemm";
    this.#hasBatchAxis = Boolean(hasBatchAxis);
    this.#byteBlockSize = precision.byteBlockSize;
    // Only the CPU has a file's own blocks beside 32-bit floats.
    this.#widestBlockSize = precision.dtype === "fp32" ? WIDEST_BLOCK_SIZE : precision.byteBlockSize;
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
    if (pieces.quantized) return this.#kept(name, pieces.quantized, columns);
    if (dtype === "q8") return this.#inBytes(name, pieces, rows, columns);
    if (dtype === "q4") return this.#inNibbles(name, pieces, rows, columns);
    const graph = this.#graph;
    const element = dtype === "fp16" ? "float16" : "float32";
    const extent = this.#data.place(name, dtype === "fp16" ? mapPieces(pieces, toFloat16) : pieces);
    const stored = graph.external(element, [rows, columns], extent);
    return {
      multiply: (input) =>
        this.#widensLate && element === "float16"
          ? this.#productInParts(input, stored, rows, columns)
          : graph.apply(this.#product, [input, this.#fitted(stored, element)], { transB: 1 }),
      pickRows: (ids) => this.#fitted(graph.apply("Gather", [stored, ids]), element),
    };
  }

  #productInParts(input: string, stored: string, rows: number, columns: number): string {
    const graph = this.#graph;
    const step = Math.ceil(MOST_WIDENED_AT_ONCE / columns);
    // ONNX Runtime would widen all matrices before its first product. This empty list makes each part wait for the input.
    const afterInput = graph.apply("Shape", [input], { end: 0 });
    const products = Array.from({ length: Math.ceil(rows / step) }, (_, part) => {
      const start = graph.apply("Concat", [afterInput, graph.integers(part * step)], { axis: 0 });
      const slice = graph.apply("Slice", [stored, start, graph.integers((part + 1) * step)]);
      return graph.apply(this.#product, [input, this.#fitted(slice, "float16")], { transB: 1 });
    });
    return graph.apply("Concat", products, { axis: -1 });
  }

  #fitted(value: string, element: Activation): string {
    return element === this.#activation ? value : this.#graph.cast(value, this.#activation);
  }

  #inBytes(name: string, pieces: Pieces, rows: number, columns: number): Matrix {
    const layout = { bits: 8, blockSize: this.#byteBlockSize, hasOffsets: false } as const;
    const rounded = mapPieces(pieces, (piece) => quantize(piece, columns, 8, layout.blockSize));
    return this.#inBlocks(name, { layout, rows, pieces: rounded }, columns);
  }

  /** The columns are brought to one size before rounding, and the input is multiplied by their sizes instead. */
  #inNibbles(name: string, pieces: Pieces, rows: number, columns: number): Matrix {
    const graph = this.#graph;
    const layout = { bits: 4, blockSize: NIBBLE_BLOCK_SIZE, hasOffsets: true } as const;
    const measured: Float32Array[] = [];
    const rounded = mapPieces(withSampleFirst(pieces, columns), (piece) => {
      measured[0] ??= columnSizes(piece, columns);
      return quantize(divideColumns(piece, measured[0]), columns, 4, layout.blockSize);
    });
    const balanced = this.#inBlocks(name, { layout, rows, pieces: rounded }, columns, true);
    const sizes = this.floats(`${name}.columns`, measured, [columns]);
    return {
      multiply: (input) => balanced.multiply(graph.apply("Mul", [input, sizes])),
      pickRows: (ids) => graph.apply("Mul", [balanced.pickRows(ids), sizes]),
    };
  }

  /** Bytes in short blocks, or with offsets, are slow to multiply. Other rows are left as they are. */
  #widened(part: QuantizedRows, columns: number): QuantizedRows {
    const { layout, rows, pieces } = part;
    if (layout.bits === 4 || (layout.blockSize >= 32 && !layout.hasOffsets)) return part;
    let blockSize = this.#widestBlockSize;
    while (columns % blockSize) blockSize /= 2;
    const widened = mapPieces(pieces, (piece) => widenBlocks(piece, layout, blockSize));
    return { layout: { bits: 8, blockSize, hasOffsets: false }, rows, pieces: widened };
  }

  #kept(name: string, parts: QuantizedRows[], columns: number): Matrix {
    const runs = joinAlike(parts.map((part) => this.#widened(part, columns)));
    const [first, ...rest] = runs.map((run, index) => this.#inBlocks(index ? `${name}.${index}` : name, run, columns));
    if (!rest.length) return first;
    const products = (input: string): string[] => [first, ...rest].map((matrix) => matrix.multiply(input));
    return { ...first, multiply: (input) => this.#graph.apply("Concat", products(input), { axis: -1 }) };
  }

  #place(name: string, matrix: BlockMatrix): ScaledCodes {
    const fitted = (value: string): string => this.#fitted(value, "float32");
    return this.#blockForm(
      { graph: this.#graph, data: this.#data, activation: this.#activation, fitted },
      name,
      matrix,
    );
  }

  #inBlocks(name: string, { layout, rows, pieces }: QuantizedRows, columns: number, hasShortScales = false): Matrix {
    const graph = this.#graph;
    const { bits, blockSize, hasOffsets } = layout;
    const blocks = Math.ceil(columns / blockSize);
    const matrix = { bits, blockSize, hasShortScales, rows, columns, blocks, pieces };
    const slice = (value: string, start: number, end: number): string =>
      graph.apply("Slice", [value, graph.integers(start), graph.integers(end), graph.integers(1)]);
    const rowsOf = (picked: string): string => slice(graph.reshape(picked, 0, blocks * blockSize), 0, columns);
    if (!hasOffsets) {
      const codes = this.#place(name, matrix);
      return { multiply: codes.multiply, pickRows: (ids) => rowsOf(codes.pickBlocks(ids)) };
    }

    const width = foldedBlockCount(blocks, blockSize);
    const folded = this.#place(name, {
      ...matrix,
      hasZeroPoints: true,
      columns: width * blockSize,
      blocks: width,
      pieces: mapPieces(pieces, (piece) => foldOffsets(piece, blocks, blockSize)),
    });
    const padded = (value: string, count: number): string =>
      count ? graph.apply("Pad", [value, graph.integers(0, count), "", graph.integers(-1)]) : value;
    const withSums = (input: string): string => {
      const whole = padded(input, blocks * blockSize - columns);
      const inBlocks = graph.reshape(whole, -1, blocks, blockSize);
      const count = (width - blocks) * blockSize;
      const sums = padded(graph.apply("ReduceSum", [inBlocks, graph.integers(2)], { keepdims: 0 }), count - blocks);
      if (!this.#hasBatchAxis) return graph.apply("Concat", [whole, sums], { axis: -1 });
      // Experts' rows have no batch axis even where other activations do, and there may be none of them.
      const shape = graph.apply("Concat", [graph.apply("Shape", [input], { end: -1 }), graph.integers(count)], {
        axis: 0,
      });
      return graph.apply("Concat", [whole, graph.apply("Reshape", [sums, shape], { allowzero: 1 })], { axis: -1 });
    };
    return {
      multiply: (input) => folded.multiply(withSums(input)),
      pickRows: (ids) => {
        const picked = folded.pickBlocks(ids);
        const rests = graph.reshape(slice(picked, blocks, width), 0, (width - blocks) * blockSize, 1);
        return rowsOf(graph.apply("Add", [slice(picked, 0, blocks), slice(rests, 0, blocks)]));
      },
    };
  }
}
