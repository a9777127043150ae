import type { DataFile } from "../onnx/data-file.ts";
import { toFloat16 } from "../onnx/float16.ts";
import type { Graph } from "../onnx/graph.ts";
import type { Dtype } from "./dtype.ts";
import { type Bits, quantize } from "./quantize.ts";

/** A stored matrix, one row an output as PyTorch has it, and the two things that a graph does with one. */
export interface Matrix {
  multiply(input: string): string;
  pickRows(ids: string): string;
}

type Activation = "float32" | "float16";

export interface Activations {
  activation: Activation;
  /** They are [1, tokens, features], not [tokens, features]. Only the CPU can multiply those by rows of weights. */
  hasBatchAxis?: true;
}

/** Read only if the data file doesn't have the tensor yet. */
type Pieces = Iterable<Float32Array>;

// Lets MatMulNBits round its input to 8 bits too, which its fast kernels for the CPU need.
const INT8_COMPUTE = 4;
const NIBBLE_BLOCK_SIZE = 32;

function* mapPieces<T>(pieces: Pieces, convert: (piece: Float32Array) => T): Generator<T> {
  for (const piece of pieces) yield convert(piece);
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

  constructor(graph: Graph, data: DataFile, { activation, hasBatchAxis }: Activations, byteBlockSize: number) {
    this.#graph = graph;
    this.#data = data;
    this.#activation = activation;
    this.#product = hasBatchAxis ? "com.microsoft.FusedMatMul" : "Gemm";
    this.#byteBlockSize = byteBlockSize;
  }

  floats(name: string, pieces: Pieces, shape: readonly number[]): string {
    return this.#fitted(this.#graph.external("float32", shape, this.#data.place(name, pieces)), "float32");
  }

  matrix(name: string, pieces: Pieces, rows: number, columns: number, dtype: Dtype): Matrix {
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
    const graph = this.#graph;
    const blockSize = bits === 8 ? this.#byteBlockSize : NIBBLE_BLOCK_SIZE;
    const blocks = Math.ceil(columns / blockSize);
    const scalePieces: Float32Array[] = [];
    const codePieces = mapPieces(pieces, (piece) => {
      const { codes, scales } = quantize(piece, columns, bits, blockSize);
      scalePieces.push(scales);
      return codes;
    });
    const extent = this.#data.place(name, codePieces);
    const codes = graph.external("uint8", [rows, blocks, (blockSize * bits) / 8], extent);
    const scales = this.floats(`${name}.scales`, scalePieces, [rows, blocks]);
    const accuracy_level = this.#activation === "float32" ? INT8_COMPUTE : 0;
    const layout = { K: columns, N: rows, bits, block_size: blockSize, accuracy_level };
    return {
      multiply: (input) => graph.apply("com.microsoft.MatMulNBits", [input, codes, scales], layout),
      pickRows: (ids) => {
        if (bits !== 8) throw new Error("Only a matrix of whole bytes can serve as an embedding");
        const picked = graph.cast(graph.apply("Gather", [codes, ids]), this.#activation);
        const centred = graph.apply("Sub", [picked, this.#fitted(graph.float(128), "float32")]);
        const scaled = graph.apply("Mul", [centred, graph.reshape(graph.apply("Gather", [scales, ids]), 0, blocks, 1)]);
        const padded = graph.reshape(scaled, 0, blocks * blockSize);
        return graph.apply("Slice", [padded, graph.integers(0), graph.integers(columns), graph.integers(1)]);
      },
    };
  }
}
