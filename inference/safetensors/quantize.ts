export const BLOCK_SIZE = 32;

export type Bits = 4 | 8;

/**
 * Rounds whole rows to the layout of MatMulNBits: blocks that share a scale, codes centred on 2^(bits-1),
 * low nibble first, and each row padded to a whole number of blocks.
 */
export function quantize(rows: Float32Array, columns: number, bits: Bits): { codes: Uint8Array; scales: Float32Array } {
  const blocksPerRow = Math.ceil(columns / BLOCK_SIZE);
  const scales = new Float32Array((rows.length / columns) * blocksPerRow);
  const codes = new Uint8Array((scales.length * BLOCK_SIZE * bits) / 8);
  const zero = 1 << (bits - 1);

  for (let block = 0; block < scales.length; block++) {
    const column = (block % blocksPerRow) * BLOCK_SIZE;
    const start = Math.floor(block / blocksPerRow) * columns + column;
    const count = Math.min(BLOCK_SIZE, columns - column);
    let extreme = 0;
    for (let i = start; i < start + count; i++) if (Math.abs(rows[i]) > Math.abs(extreme)) extreme = rows[i];
    // Codes reach one step further below zero than above, so a signed scale sends the extreme there.
    scales[block] = extreme / -zero;
    const inverse = extreme === 0 ? 0 : -zero / extreme;
    for (let i = 0; i < BLOCK_SIZE; i++) {
      const code = i < count ? Math.min((rows[start + i] * inverse + zero + 0.5) | 0, 2 * zero - 1) : zero;
      if (bits === 8) codes[block * BLOCK_SIZE + i] = code;
      else codes[block * (BLOCK_SIZE / 2) + (i >> 1)] |= code << ((i & 1) * 4);
    }
  }
  return { codes, scales };
}
