// GGML's groups as ONNX Runtime's blocks, with every weight's value kept.
import type { BlockLayout, Blocks } from "../tensor-source.ts";
import type { Groups, Quantization } from "./encodings.ts";

export function layoutOf({ codeBits, groupSize, hasMinimums }: Quantization): BlockLayout {
  return { bits: codeBits <= 4 ? 4 : 8, blockSize: groupSize, hasOffsets: hasMinimums, codeBits };
}

/** The four bytes of a word as the four nibbles of its low half. */
function asNibbles(word: number): number {
  const pairs = word | (word >> 4);
  return (pairs & 0xff) | ((pairs >> 8) & 0xff00);
}

/** The middle code goes to the middle of the wider range. A group's offset is then what that code stands for. */
export function repack(quantization: Quantization, { codes, scales, minimums }: Groups): Blocks {
  const { bits } = layoutOf(quantization);
  const middle = 1 << (quantization.codeBits - 1);
  const shift = (1 << (bits - 1)) - middle;
  const packed = new Uint8Array((codes.length * bits) / 8);
  // A word holds four codes. None overflows its byte or its nibble, so they are shifted together.
  const [from, to] = [new Int32Array(codes.buffer, codes.byteOffset, codes.length / 4), new Int32Array(packed.buffer)];
  const shifts = Math.imul(shift, bits === 8 ? 0x01010101 : 0x11111111);
  if (bits === 8) for (let i = 0; i < to.length; i++) to[i] = from[i] + shifts;
  else
    for (let i = 0; i < to.length; i++) to[i] = (asNibbles(from[2 * i]) | (asNibbles(from[2 * i + 1]) << 16)) + shifts;
  if (!minimums) return { codes: packed, scales };
  const offsets = new Float32Array(scales.length);
  for (let group = 0; group < offsets.length; group++) offsets[group] = minimums[group] + middle * scales[group];
  return { codes: packed, scales, offsets };
}
