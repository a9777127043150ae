// Rounds floats to the layout of MatMulNBits: blocks that share a scale, codes centred on 2^(bits-1), low nibble first,
// and each row padded to a whole number of blocks.
import type { Blocks } from "./tensor-source.ts";

export type Bits = 4 | 8;

const LARGEST_NIBBLE = 15;
/** The first try spreads a block over this many steps. That clips its extremes a little, and serves the rest better. */
const FIRST_STEPS = 15.4;
const FITS = 2;
/** A column is measured against the others by at most this factor, so that one of zeros can be divided by its size. */
const MOST_IMBALANCE = 16;

/** Gives `visit` each block of whole rows, in one array that is used again. */
function eachBlock(rows: Float32Array, columns: number, values: Float32Array, visit: (block: number) => void): void {
  for (let start = 0, block = 0; start < rows.length; start += columns) {
    for (let column = 0; column < columns; column += values.length) {
      for (let i = 0; i < values.length; i++) values[i] = column + i < columns ? rows[start + column + i] : 0;
      visit(block++);
    }
  }
}

function toBytes(values: Float32Array, { codes, scales }: Blocks, block: number): void {
  let extreme = 0;
  for (let i = 0; i < values.length; i++) if (Math.abs(values[i]) > Math.abs(extreme)) extreme = values[i];
  // Codes reach one step further below zero than above, so a signed scale sends the extreme there.
  scales[block] = extreme / -128;
  const inverse = scales[block] === 0 ? 0 : 1 / scales[block];
  for (let i = 0; i < values.length; i++) {
    codes[block * values.length + i] = Math.min((values[i] * inverse + 128.5) | 0, 255);
  }
}

function nearestNibble(steps: number): number {
  const code = (steps + 0.5) | 0;
  // This clamps with no branch, which a block's extremes would mispredict.
  return ((code & ~(code >> 31)) | ((LARGEST_NIBBLE - code) >> 31)) & LARGEST_NIBBLE;
}

/** Takes turns at choosing the nearest codes, and the scale and offset that suit those codes best by least squares. */
function toNibbles(values: Float32Array, { codes, scales }: Blocks, offsets: Float32Array, block: number): void {
  const { length } = values;
  let lowest = values[0];
  let highest = lowest;
  let sum = 0;
  for (let i = 0; i < length; i++) {
    if (values[i] < lowest) lowest = values[i];
    if (values[i] > highest) highest = values[i];
    sum += values[i];
  }
  let scale = (highest - lowest) / FIRST_STEPS;
  let minimum = lowest + (scale * (FIRST_STEPS - LARGEST_NIBBLE)) / 2;
  for (let fit = 0; fit < FITS && scale > 0; fit++) {
    const inverse = 1 / scale;
    let codeSum = 0;
    let squares = 0;
    let products = 0;
    for (let i = 0; i < length; i += 2) {
      const low = nearestNibble((values[i] - minimum) * inverse);
      const high = nearestNibble((values[i + 1] - minimum) * inverse);
      codes[(block * length + i) >> 1] = low | (high << 4);
      codeSum += low + high;
      squares += low * low + high * high;
      products += low * values[i] + high * values[i + 1];
    }
    scale = (length * products - codeSum * sum) / (length * squares - codeSum * codeSum);
    minimum = (sum - scale * codeSum) / length;
  }
  scales[block] = scale;
  offsets[block] = minimum + 8 * scale;
}

/** Takes whole rows. Blocks of 4 bits have offsets. */
export function quantize(rows: Float32Array, columns: number, bits: Bits, blockSize: number): Blocks {
  const scales = new Float32Array((rows.length / columns) * Math.ceil(columns / blockSize));
  const blocks = { codes: new Uint8Array((scales.length * blockSize * bits) / 8), scales };
  const values = new Float32Array(blockSize);
  if (bits === 8) {
    eachBlock(rows, columns, values, (block) => toBytes(values, blocks, block));
    return blocks;
  }
  const offsets = new Float32Array(scales.length);
  eachBlock(rows, columns, values, (block) => toNibbles(values, blocks, offsets, block));
  return { ...blocks, offsets };
}

/**
 * Each column's root mean square, with every row counting alike. A column of small weights tends to meet large inputs, so
 * its errors cost the most. Dividing by these sizes before rounding gives such a column finer steps.
 */
export function columnSizes(rows: Float32Array, columns: number): Float32Array {
  const shares = new Float64Array(columns);
  let counted = 0;
  for (let start = 0; start < rows.length; start += columns) {
    let total = 0;
    for (let i = 0; i < columns; i++) total += rows[start + i] * rows[start + i];
    if (total === 0) continue;
    for (let i = 0; i < columns; i++) shares[i] += (rows[start + i] * rows[start + i]) / total;
    counted++;
  }
  return Float32Array.from(shares, (share) =>
    counted ? Math.max(Math.sqrt((share * columns) / counted), 1 / MOST_IMBALANCE) : 1,
  );
}

export function divideColumns(rows: Float32Array, sizes: Float32Array): Float32Array {
  const divided = new Float32Array(rows.length);
  for (let start = 0; start < rows.length; start += sizes.length) {
    for (let i = 0; i < sizes.length; i++) divided[start + i] = rows[start + i] / sizes[i];
  }
  return divided;
}
