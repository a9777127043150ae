// What quantized blocks stand for, worked out one weight at a time, as a reference for the graphs that multiply by them.
import { fromFloat16, toFloat16 } from "../../inference/onnx/float16.ts";
import { foldedBlockCount, foldOffsets } from "../../inference/weights/blocks/fold-offsets.ts";
import { columnSizes, divideColumns, quantize } from "../../inference/weights/quantize.ts";
import { WeightStore } from "../../inference/weights/weight-store.ts";

const nibbleAt = (bytes, i) => (bytes[i >> 1] >> (4 * (i % 2))) & 15;

/** Each row's values, with its padding. */
export function valuesOf({ codes, scales, offsets, zeroPoints }, bits, blockSize, blocks) {
  return Array.from({ length: scales.length / blocks }, (_, row) =>
    Array.from({ length: blocks * blockSize }, (_, column) => {
      const [i, inRow] = [row * blocks * blockSize + column, Math.floor(column / blockSize)];
      const zero = zeroPoints ? nibbleAt(zeroPoints, row * 2 * Math.ceil(blocks / 2) + inRow) : 2 ** (bits - 1);
      const block = row * blocks + inRow;
      return ((bits === 8 ? codes[i] : nibbleAt(codes, i)) - zero) * scales[block] + (offsets?.[block] ?? 0);
    }),
  );
}

/** The same for rows that end with their blocks' offsets. */
export const unfolded = (folded, blockSize, blocks) =>
  valuesOf(folded, 4, blockSize, foldedBlockCount(blocks, blockSize)).map((row) =>
    row.slice(0, blocks * blockSize).map((value, i) => value + row[blocks * blockSize + Math.floor(i / blockSize)]),
  );

export function rounded(values, columns, dtype, byteBlockSize = 64) {
  if (dtype === "q8") {
    const rows = valuesOf(
      quantize(values, columns, 8, byteBlockSize),
      8,
      byteBlockSize,
      Math.ceil(columns / byteBlockSize),
    );
    return Float32Array.from(rows.flatMap((row) => row.slice(0, columns)));
  }
  const [sizes, blocks] = [columnSizes(values, columns), Math.ceil(columns / 32)];
  const folded = foldOffsets(quantize(divideColumns(values, sizes), columns, 4, 32), blocks, 32);
  const rows = unfolded({ ...folded, scales: fromFloat16(toFloat16(folded.scales)) }, 32, blocks);
  return Float32Array.from(rows.flatMap((row) => Array.from(sizes, (size, column) => size * row[column])));
}

/** While `action` runs, a matrix that would be stored in blocks is stored as the floats that those stand for. */
export async function withRoundedFloats(action, byteBlockSize = 64) {
  const { matrix } = WeightStore.prototype;
  WeightStore.prototype.matrix = function (name, pieces, rows, columns, dtype) {
    function* floats() {
      const values = Float32Array.from([...pieces].flatMap((piece) => [...piece]));
      yield rounded(values, columns, dtype, byteBlockSize);
    }
    return matrix.call(this, name, dtype.startsWith("q") ? floats() : pieces, rows, columns, "fp32");
  };
  try {
    return await action();
  } finally {
    WeightStore.prototype.matrix = matrix;
  }
}
