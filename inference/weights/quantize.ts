export type Bits = 4 | 8;

/** The codes that a block's extreme value is tried at. With only 16 codes, it matters where the others then fall. */
const EXTREME_CODES: Record<Bits, number[]> = { 4: [-7, -7.5, -8, -8.5, -9], 8: [-128] };

/** The code nearest to `steps`, where `zero` stands for 0. */
function nearestCode(steps: number, zero: number): number {
  return Math.max(Math.min((steps + zero + 0.5) | 0, 2 * zero - 1), 0);
}

/** The scale, of those tried, that leaves a block the least squared error. */
function bestScale(block: Float32Array, bits: Bits): number {
  let extreme = 0;
  for (let i = 0; i < block.length; i++) if (Math.abs(block[i]) > Math.abs(extreme)) extreme = block[i];
  // Codes reach one step further below zero than above, so a signed scale sends the extreme there.
  const tries = EXTREME_CODES[bits];
  if (tries.length === 1 || extreme === 0) return extreme / tries[0];

  const zero = 1 << (bits - 1);
  let scale = 0;
  let mostExplained = 0;
  for (const code of tries) {
    const inverse = code / extreme;
    let products = 0;
    let squares = 0;
    for (let i = 0; i < block.length; i++) {
      const steps = nearestCode(block[i] * inverse, zero) - zero;
      products += steps * block[i];
      squares += steps * steps;
    }
    // Least squares gives these codes their best scale.
    const explained = (products * products) / squares;
    if (explained <= mostExplained) continue;
    mostExplained = explained;
    scale = products / squares;
  }
  return scale;
}

/**
 * Rounds whole rows to the layout of MatMulNBits: blocks that share a scale, codes centred on 2^(bits-1),
 * low nibble first, and each row padded to a whole number of blocks.
 */
export function quantize(
  rows: Float32Array,
  columns: number,
  bits: Bits,
  blockSize: number,
): { codes: Uint8Array; scales: Float32Array } {
  const blocksPerRow = Math.ceil(columns / blockSize);
  const scales = new Float32Array((rows.length / columns) * blocksPerRow);
  const codes = new Uint8Array((scales.length * blockSize * bits) / 8);
  const zero = 1 << (bits - 1);
  const values = new Float32Array(blockSize);

  for (let block = 0; block < scales.length; block++) {
    const column = (block % blocksPerRow) * blockSize;
    const start = Math.floor(block / blocksPerRow) * columns + column;
    for (let i = 0; i < blockSize; i++) values[i] = column + i < columns ? rows[start + i] : 0;
    scales[block] = bestScale(values, bits);
    const inverse = scales[block] === 0 ? 0 : 1 / scales[block];
    for (let i = 0; i < blockSize; i++) {
      const code = nearestCode(values[i] * inverse, zero);
      if (bits === 8) codes[block * blockSize + i] = code;
      else codes[block * (blockSize / 2) + (i >> 1)] |= code << ((i & 1) * 4);
    }
  }
  return { codes, scales };
}
