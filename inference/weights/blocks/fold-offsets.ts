// The fast kernels take a whole zero point for a block, but no offset. So the zero point takes the nearest whole number of
// steps. What is left of an offset multiplies only the sum of its block's inputs, and so becomes one more weight of the row.
// Those weights are at most half a step, so rounding them to 4 bits moves a weight by about a thirtieth of a step at most.
import type { Blocks } from "../tensor-source.ts";

const MIDDLE = 8;
const LARGEST = 15;

/** The blocks of a row once its offsets are weights. */
export const foldedBlockCount = (blocks: number, blockSize: number): number => blocks + Math.ceil(blocks / blockSize);

/** Takes 4-bit rows of `blocks` blocks. Gives rows with zero points, which end with what is left of each block's offset. */
export function foldOffsets(piece: Blocks, blocks: number, blockSize: number): Blocks {
  const { codes: oldCodes, scales: oldScales, offsets = new Float32Array(oldScales.length) } = piece;
  const rows = oldScales.length / blocks;
  const width = foldedBlockCount(blocks, blockSize);
  const blockBytes = blockSize / 2;
  const pointBytes = Math.ceil(width / 2);
  const codes = new Uint8Array(rows * width * blockBytes);
  const scales = new Float32Array(rows * width);
  const zeroPoints = new Uint8Array(rows * pointBytes);
  const rests = new Float32Array((width - blocks) * blockSize);

  for (let row = 0; row < rows; row++) {
    const [from, to, points] = [row * blocks, row * width, row * pointBytes];
    codes.set(oldCodes.subarray(from * blockBytes, (from + blocks) * blockBytes), to * blockBytes);
    for (let block = 0; block < blocks; block++) {
      const scale = oldScales[from + block];
      const offset = offsets[from + block];
      const zero = scale === 0 ? MIDDLE : Math.max(0, Math.min(LARGEST, (MIDDLE + 0.5 - offset / scale) | 0));
      scales[to + block] = scale;
      zeroPoints[points + (block >> 1)] |= zero << (4 * (block & 1));
      rests[block] = offset + (zero - MIDDLE) * scale;
    }
    for (let block = blocks; block < width; block++) {
      const first = (block - blocks) * blockSize;
      let largest = 0;
      for (let i = first; i < first + blockSize; i++) largest = Math.max(largest, Math.abs(rests[i]));
      const inverse = largest === 0 ? 0 : (MIDDLE - 1) / largest;
      scales[to + block] = largest / (MIDDLE - 1);
      zeroPoints[points + (block >> 1)] |= MIDDLE << (4 * (block & 1));
      for (let i = 0; i < blockBytes; i++) {
        const low = (rests[first + 2 * i] * inverse + MIDDLE + 0.5) | 0;
        const high = (rests[first + 2 * i + 1] * inverse + MIDDLE + 0.5) | 0;
        codes[(to + block) * blockBytes + i] = low | (high << 4);
      }
    }
  }
  return { codes, scales, zeroPoints };
}
