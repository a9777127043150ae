import type { DataFile } from "../onnx/data-file.ts";
import { toFloat16 } from "../onnx/float16.ts";
import type { Graph } from "../onnx/graph.ts";
import type { Dtype } from "./dtype.ts";
import { type Bits, BLOCK_SIZE, quantize } from "./quantize.ts";

/** A stored matrix, one row an output as PyTorch has it, and the two things that a graph does with one. */
export interface Matrix {
  multiply(input: string): string;
  pickRows(ids: string): string;
}

type Pieces = Iterable<Float32Array>;

// Lets MatMulNBits round its input to 8 bits too, which its fast kernels need.
const INT8_COMPUTE = 4;

function* mapPieces<T>(pieces: Pieces, convert: (piece: Float32Array) => T): Generator<T> {
  for (const piece of pieces) yield convert(piece);
}

/** Stores weights at a chosen precision. Activations are float32 at every precision. */
export class WeightStore {
  readonly #graph: Graph;
  readonly #data: DataFile;

  constructor(graph: Graph, data: DataFile) {
    this.#graph = graph;
    this.#data = data;
  }

  floats(pieces: Pieces, shape: readonly number[]): string {
    return this.#graph.external("float32", shape, this.#data.append(pieces));
  }

  matrix(pieces: Pieces, rows: number, columns: number, dtype: Dtype): Matrix {
    if (dtype === "q8" || dtype === "q4") return this.#quantized(pieces, rows, columns, dtype === "q8" ? 8 : 4);
    const graph = this.#graph;
    const stored =
      dtype === "fp16"
        ? graph.external("float16", [rows, columns], this.#data.append(mapPieces(pieces, toFloat16)))
        : this.floats(pieces, [rows, columns]);
    // Most CPUs can't multiply float16, so the weights are widened, which ONNX Runtime does once as it loads.
    const widen = (value: string): string => (dtype === "fp16" ? graph.cast(value, "float32") : value);
    return {
      multiply: (input) => graph.apply("Gemm", [input, widen(stored)], { transB: 1 }),
      pickRows: (ids) => widen(graph.apply("Gather", [stored, ids])),
    };
  }

  #quantized(pieces: Pieces, rows: number, columns: number, bits: Bits): Matrix {
    const graph = this.#graph;
    const blocks = Math.ceil(columns / BLOCK_SIZE);
    const scalePieces: Float32Array[] = [];
    const codePieces = mapPieces(pieces, (piece) => {
      const { codes, scales } = quantize(piece, columns, bits);
      scalePieces.push(scales);
      return codes;
    });
    const codes = graph.external("uint8", [rows, blocks, (BLOCK_SIZE * bits) / 8], this.#data.append(codePieces));
    const scales = this.floats(scalePieces, [rows, blocks]);
    const layout = { K: columns, N: rows, bits, block_size: BLOCK_SIZE, accuracy_level: INT8_COMPUTE };
    return {
      multiply: (input) => graph.apply("com.microsoft.MatMulNBits", [input, codes, scales], layout),
      pickRows: (ids) => {
        if (bits !== 8) throw new Error("Only a matrix of whole bytes can serve as an embedding");
        const picked = graph.cast(graph.apply("Gather", [codes, ids]), "float32");
        const centred = graph.apply("Sub", [picked, this.floats([Float32Array.of(128)], [1])]);
        const scaled = graph.apply("Mul", [centred, graph.reshape(graph.apply("Gather", [scales, ids]), 0, blocks, 1)]);
        const padded = graph.reshape(scaled, 0, blocks * BLOCK_SIZE);
        return graph.apply("Slice", [padded, graph.integers(0), graph.integers(columns), graph.integers(1)]);
      },
    };
  }
}
