// Blocks as MatMulNBits takes them: row by row, and two 4-bit codes to a byte.
import { toFloat16 } from "../../onnx/float16.ts";
import { mapPieces } from "../tensor-source.ts";
import type { BlockForm, Destination } from "./block-form.ts";

// Lets MatMulNBits round its input to 8 bits too, which its fast kernels for the CPU need.
const INT8_COMPUTE = 4;

/** Each byte's low half and then its high half, along a new last axis. */
function nibbles({ graph, fitted }: Destination, bytes: string): string {
  const whole = graph.apply("Unsqueeze", [bytes, graph.integers(-1)]);
  const high = graph.apply("Floor", [graph.apply("Mul", [whole, fitted(graph.float(1 / 16))])]);
  const low = graph.apply("Sub", [whole, graph.apply("Mul", [high, fitted(graph.float(16))])]);
  return graph.apply("Concat", [low, high], { axis: -1 });
}

export const packedBlocks: BlockForm = (to, name, matrix) => {
  const { graph, data, activation, fitted } = to;
  const { bits, blockSize, rows, columns, blocks } = matrix;
  // These two are filled as the codes are read.
  const scalePieces: (Float32Array | Uint16Array)[] = [];
  const pointPieces: Uint8Array[] = [];
  const codePieces = mapPieces(matrix.pieces, ({ codes, scales, zeroPoints }) => {
    scalePieces.push(matrix.hasShortScales ? toFloat16(scales) : scales);
    if (zeroPoints) pointPieces.push(zeroPoints);
    return codes;
  });
  const codes = graph.external("uint8", [rows, blocks, (blockSize * bits) / 8], data.place(name, codePieces));
  const scaleType = matrix.hasShortScales ? "float16" : "float32";
  const stored = graph.external(scaleType, [rows, blocks], data.place(`${name}.scales`, scalePieces.splice(0)));
  const scales = scaleType === activation ? stored : graph.cast(stored, activation);
  const zeroPoints = matrix.hasZeroPoints
    ? [graph.external("uint8", [rows, Math.ceil(blocks / 2)], data.place(`${name}.zeros`, pointPieces.splice(0)))]
    : [];
  const accuracy_level = activation === "float32" ? INT8_COMPUTE : 0;
  const attributes = { K: columns, N: rows, bits, block_size: blockSize, accuracy_level };
  return {
    multiply: (input) => graph.apply("com.microsoft.MatMulNBits", [input, codes, scales, ...zeroPoints], attributes),
    pickBlocks(ids) {
      const pick = (bytes: string): string => graph.cast(graph.apply("Gather", [bytes, ids]), activation);
      const picked = bits === 8 ? pick(codes) : graph.reshape(nibbles(to, pick(codes)), 0, blocks, blockSize);
      const [zeros = fitted(graph.float(1 << (bits - 1)))] = zeroPoints.map((points) => {
        const padded = graph.reshape(nibbles(to, pick(points)), 0, 2 * Math.ceil(blocks / 2), 1);
        return graph.apply("Slice", [padded, graph.integers(0), graph.integers(blocks), graph.integers(1)]);
      });
      const centred = graph.apply("Sub", [picked, zeros]);
      return graph.apply("Mul", [centred, graph.reshape(graph.apply("Gather", [scales, ids]), 0, blocks, 1)]);
    },
  };
};
