// Codes of 5 or 6 bits take a byte each. The bits to spare let longer blocks with no offsets hold nearly the same values,
// and a step then reads up to 30% fewer bytes.
import type { BlockLayout, Blocks } from "../tensor-source.ts";

const MIDDLE = 128;
const EVEN_BYTES = 0x00ff00ff;
/** Products are in fixed point, with a byte of fraction. */
const ONE = 256;

/** Rounds rows of 8-bit blocks to blocks of `size`, which must divide a row. */
export function widenBlocks({ codes, scales, offsets }: Blocks, layout: BlockLayout, size: number): Blocks {
  const { blockSize, codeBits = 8 } = layout;
  const from = new Int32Array(codes.buffer, codes.byteOffset, codes.length / 4);
  const to = new Int32Array(from.length);
  const wideScales = new Float32Array(codes.length / size);
  const [parts, words, reach] = [size / blockSize, blockSize / 4, 1 << (codeBits - 1)];
  for (let block = 0; block < wideScales.length; block++) {
    let largest = 0;
    for (let part = block * parts; part < (block + 1) * parts; part++) {
      largest = Math.max(largest, reach * Math.abs(scales[part]) + (offsets ? Math.abs(offsets[part]) : 0));
    }
    wideScales[block] = largest / (MIDDLE - 1);
    const inverse = largest === 0 ? 0 : (MIDDLE - 1) / largest;
    for (let part = block * parts; part < (block + 1) * parts; part++) {
      const factor = Math.round(scales[part] * inverse * ONE) | 0;
      const start = ((((offsets ? offsets[part] : 0) * inverse + MIDDLE + 0.5) * ONE) | 0) - MIDDLE * factor;
      // Every result fits in 16 bits, so one multiplication converts two codes.
      const starts = Math.imul(start, 0x10001);
      for (let i = part * words, end = i + words; i < end; i++) {
        const even = Math.imul(from[i] & EVEN_BYTES, factor) + starts;
        const odd = Math.imul((from[i] >> 8) & EVEN_BYTES, factor) + starts;
        to[i] = ((even >> 8) & EVEN_BYTES) | (odd & ~EVEN_BYTES);
      }
    }
  }
  return { codes: new Uint8Array(to.buffer), scales: wideScales };
}
