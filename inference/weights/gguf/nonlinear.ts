// IQ4_NL and IQ4_XS, whose 4-bit codes stand for 16 unevenly spaced levels. ONNX Runtime's 4-bit blocks are evenly
// spaced, but every level is a signed byte, so as 8-bit codes they keep their values.
import { halfToNumber } from "../../onnx/float16.ts";
import type { Quantization } from "./encodings.ts";

const LEVELS = [-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113];
const CODES = Uint8Array.from(LEVELS, (level) => level + 128);
const AS_BYTES = { codeBits: 8, groupSize: 32, hasMinimums: false };

const wordAt = (bytes: Uint8Array, at: number): number => bytes[at] | (bytes[at + 1] << 8);

/** A group's first half is in the low nibbles of 16 bytes, and its second half in the high ones. */
function unpackGroup(bytes: Uint8Array, at: number, codes: Uint8Array, group: number): void {
  for (let i = 0; i < 16; i++) {
    codes[32 * group + i] = CODES[bytes[at + i] & 15];
    codes[32 * group + i + 16] = CODES[bytes[at + i] >> 4];
  }
}

export const IQ4_NL: Quantization = {
  ...{ name: "IQ4_NL", blockValues: 32, blockBytes: 18, ...AS_BYTES },
  unpack(bytes, at, { codes, scales }, group) {
    scales[group] = halfToNumber(wordAt(bytes, at));
    unpackGroup(bytes, at + 2, codes, group);
  },
};

/** The block's scale, the high two bits of each group's own scale, their low four bits, then eight groups. */
export const IQ4_XS: Quantization = {
  ...{ name: "IQ4_XS", blockValues: 256, blockBytes: 136, ...AS_BYTES },
  unpack(bytes, at, { codes, scales }, group) {
    const [scale, highs] = [halfToNumber(wordAt(bytes, at)), wordAt(bytes, at + 2)];
    for (let g = 0; g < 8; g++) {
      const low = (bytes[at + 4 + (g >> 1)] >> (4 * (g & 1))) & 15;
      scales[group + g] = scale * ((low | (((highs >> (2 * g)) & 3) << 4)) - 32);
      unpackGroup(bytes, at + 8 + 16 * g, codes, group + g);
    }
  },
};
