// Blocks for WebAssembly, where MatMulNBits widens every weight at every step. Here each column of blocks is a matrix of
// bytes for an integer product, and the products are added up. The input is rounded as MatMulNBits does it: to 8 bits,
// with a scale for each block of each token. Activations are float32.
import type { Graph } from "../../onnx/graph.ts";
import { type Blocks, mapPieces } from "../tensor-source.ts";
import type { BlockForm, BlockMatrix } from "./block-form.ts";

/** The byte that stands for 0. */
const ZERO = 128;
/** Keeps a block of zeros from being divided by 0. */
const LEAST_SCALE = 1e-30;

/** Fills `target` with pieces of whole rows, each row as a column. It yields once, so that nothing is read until asked for. */
function* transposed<Values extends Uint8Array | Float32Array>(
  pieces: Iterable<Values>,
  rows: number,
  target: () => Values,
): Generator<Values> {
  const values = target();
  const width = values.length / rows;
  let first = 0;
  for (const piece of pieces) {
    const count = piece.length / width;
    for (let column = 0; column < width; column++) {
      for (let row = 0; row < count; row++) values[column * rows + first + row] = piece[row * width + column];
    }
    first += count;
  }
  yield values;
}

function nibblesAsBytes({ codes, scales, zeroPoints }: Blocks, { blocks, blockSize }: BlockMatrix): Uint8Array {
  const bytes = new Uint8Array(2 * codes.length);
  for (let block = 0, i = 0; block < scales.length; block++) {
    const point = Math.floor(block / blocks) * (blocks + (blocks & 1)) + (block % blocks);
    const shift = ZERO - (zeroPoints ? (zeroPoints[point >> 1] >> (4 * (point & 1))) & 15 : 8);
    for (const end = i + blockSize / 2; i < end; i++) {
      bytes[2 * i] = (codes[i] & 15) + shift;
      bytes[2 * i + 1] = (codes[i] >> 4) + shift;
    }
  }
  return bytes;
}

/** The input's bytes, [blocks, tokens, a block's values], and their scales. */
function rounded(graph: Graph, input: string, { blockSize, columns, blocks }: BlockMatrix): string[] {
  const padding = blocks * blockSize - columns;
  const padded = padding ? graph.apply("Pad", [input, graph.integers(0, padding), "", graph.integers(-1)]) : input;
  const values = graph.apply("Transpose", [graph.reshape(padded, -1, blocks, blockSize)], { perm: [1, 0, 2] });
  const largest = graph.apply("ReduceMax", [graph.apply("Abs", [values]), graph.integers(2)]);
  const scales = graph.apply("Add", [graph.apply("Mul", [largest, graph.float(1 / 127)]), graph.float(LEAST_SCALE)]);
  // A cast rounds down.
  const steps = graph.apply("Add", [graph.apply("Div", [values, scales]), graph.float(ZERO + 0.5)]);
  return [graph.cast(steps, "uint8"), scales];
}

export const bytewiseBlocks: BlockForm = ({ graph, data }, name, matrix) => {
  const { bits, blockSize, rows, blocks } = matrix;
  // This is filled as the codes are read.
  const scalePieces: Float32Array[] = [];
  const bytePieces = mapPieces(matrix.pieces, (piece) => {
    scalePieces.push(piece.scales);
    return bits === 8 ? piece.codes : nibblesAsBytes(piece, matrix);
  });
  const allCodes = transposed(bytePieces, rows, () => new Uint8Array(blocks * blockSize * rows));
  const codes = graph.external("uint8", [blocks, blockSize, rows], data.place(name, allCodes));
  const allScales = transposed(scalePieces, rows, () => new Float32Array(blocks * rows));
  const scales = graph.external("float32", [blocks, 1, rows], data.place(`${name}.scales`, allScales));
  return {
    multiply(input) {
      const [bytes, inputScales] = rounded(graph, input, matrix);
      const zero = graph.cast(graph.float(ZERO), "uint8");
      const operands = [bytes, codes, graph.float(1), scales, zero, zero];
      const products = graph.apply("Mul", [graph.apply("com.microsoft.MatMulIntegerToFloat", operands), inputScales]);
      const sums = graph.apply("ReduceSum", [products, graph.integers(0)]);
      const shape = graph.apply("Concat", [graph.apply("Shape", [input], { end: -1 }), graph.integers(rows)], {
        axis: 0,
      });
      return graph.apply("Reshape", [sums, shape], { allowzero: 1 });
    },
    pickBlocks(ids) {
      const [bytes, picked] = [codes, scales].map((matrix) => graph.apply("Gather", [matrix, ids], { axis: 2 }));
      const centred = graph.apply("Sub", [graph.cast(bytes, "float32"), graph.float(ZERO)]);
      return graph.apply("Transpose", [graph.apply("Mul", [centred, picked])], { perm: [2, 0, 1] });
    },
  };
};
