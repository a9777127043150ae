// Blocks as MatMulNBits takes them: row by row, and two 4-bit codes to a byte.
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

export const packedBlocks: BlockForm = (to, name, { layout, rows, columns, blocks, codePieces, scalePieces }) => {
  const { graph, data, activation, fitted } = to;
  const { bits, blockSize } = layout;
  const codes = graph.external("uint8", [rows, blocks, (blockSize * bits) / 8], data.place(name, codePieces));
  const scales = fitted(graph.external("float32", [rows, blocks], data.place(`${name}.scales`, scalePieces)));
  const accuracy_level = activation === "float32" ? INT8_COMPUTE : 0;
  const attributes = { K: columns, N: rows, bits, block_size: blockSize, accuracy_level };
  return {
    multiply: (input) => graph.apply("com.microsoft.MatMulNBits", [input, codes, scales], attributes),
    pickBlocks(ids) {
      const bytes = graph.cast(graph.apply("Gather", [codes, ids]), activation);
      const picked = bits === 8 ? bytes : graph.reshape(nibbles(to, bytes), 0, blocks, blockSize);
      const centred = graph.apply("Sub", [picked, fitted(graph.float(1 << (bits - 1)))]);
      return graph.apply("Mul", [centred, graph.reshape(graph.apply("Gather", [scales, ids]), 0, blocks, 1)]);
    },
  };
};
