// GGML's groups as ONNX Runtime's blocks, with every weight's value kept.
import type { BlockLayout, Blocks } from "../tensor-source.ts";
import type { Groups, Quantization } from "./encodings.ts";

export function layoutOf({ codeBits, groupSize, hasMinimums }: Quantization): BlockLayout {
  return { bits: codeBits <= 4 ? 4 : 8, blockSize: groupSize, hasOffsets: hasMinimums };
}

/** The middle code goes to the middle of the wider range. A group's offset is then what that code stands for. */
export function repack(quantization: Quantization, { codes, scales, minimums }: Groups): Blocks {
  const { bits } = layoutOf(quantization);
  const middle = 1 << (quantization.codeBits - 1);
  const shift = (1 << (bits - 1)) - middle;
  const packed = new Uint8Array((codes.length * bits) / 8);
  for (let i = 0; i < packed.length; i++) {
    packed[i] = bits === 8 ? codes[i] + shift : (codes[2 * i] + shift) | ((codes[2 * i + 1] + shift) << 4);
  }
  return { codes: packed, scales, offsets: minimums?.map((minimum, group) => minimum + middle * scales[group]) };
}
