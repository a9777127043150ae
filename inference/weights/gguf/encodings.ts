// How GGML stores a row of weights. Every quantization here comes down to small whole codes, with a scale and perhaps
// a minimum for each group of 16 or 32.
import { fromBfloat16, fromFloat16 } from "../../onnx/float16.ts";
import { IQ4_NL, IQ4_XS } from "./nonlinear.ts";

export interface Groups {
  codes: Uint8Array;
  scales: Float32Array;
  /** Where there are some, a value is scale × code + minimum. Elsewhere, the middle code stands for zero. */
  minimums?: Float32Array;
}

/** Groups being filled. The widely used encodings move four codes at a time, from `source` to `words`. */
interface Unpacking extends Required<Groups> {
  /** The bytes that are being read. */
  source: DataView;
  /** The same memory as `codes`. */
  words: Int32Array;
}

const LOW_NIBBLES = 0x0f0f0f0f;

interface Sized {
  name: string;
  /** A row is a whole number of blocks, each of so many values in so many bytes. */
  blockValues: number;
  blockBytes: number;
}

interface FloatEncoding extends Sized {
  decode(buffer: ArrayBuffer): Float32Array;
}

export interface Quantization extends Sized {
  codeBits: number;
  groupSize: number;
  hasMinimums: boolean;
  /** Writes the block at `at` to the groups from `group` on. */
  unpack(bytes: Uint8Array, at: number, out: Unpacking, group: number): void;
}

export type Encoding = FloatEncoding | Quantization;

let everyHalf: Float32Array | undefined;

function halfAt(bytes: Uint8Array, at: number): number {
  everyHalf ??= fromFloat16(new Uint16Array(65536).map((_, bits) => bits));
  return everyHalf[bytes[at] | (bytes[at + 1] << 8)];
}

/** Q4_0 to Q5_1: a scale, perhaps a minimum, perhaps each code's fifth bit, then two halves in the nibbles of 16 bytes. */
function simple(name: string, codeBits: 4 | 5, hasMinimums: boolean): Quantization {
  const fifths = hasMinimums ? 4 : 2;
  const nibbles = fifths + (codeBits === 5 ? 4 : 0);
  const unpack: Quantization["unpack"] = (bytes, at, { codes, scales, minimums }, group) => {
    scales[group] = halfAt(bytes, at);
    if (hasMinimums) minimums[group] = halfAt(bytes, at + 2);
    for (let i = 0; i < 32; i++) {
      const fifth = codeBits === 5 ? (bytes[at + fifths + (i >> 3)] >> (i & 7)) & 1 : 0;
      codes[32 * group + i] = ((bytes[at + nibbles + (i & 15)] >> (4 * (i >> 4))) & 15) | (fifth << 4);
    }
  };
  return { name, blockValues: 32, blockBytes: nibbles + 16, codeBits, groupSize: 32, hasMinimums, unpack };
}

const Q8_0: Quantization = {
  ...{ name: "Q8_0", blockValues: 32, blockBytes: 34, codeBits: 8, groupSize: 32, hasMinimums: false },
  unpack(bytes, at, { source, words, scales }, group) {
    scales[group] = halfAt(bytes, at);
    for (let i = 0; i < 8; i++) words[8 * group + i] = source.getInt32(at + 2 + 4 * i, true) ^ 0x80808080;
  },
};

// The K-quants have blocks of 256. Their fields are planes of 32 bytes, each byte with bits of values that lie 32 apart.
const oneBit = (bytes: Uint8Array, at: number, i: number): number => (bytes[at + (i & 31)] >> (i >> 5)) & 1;
const twoBits = (bytes: Uint8Array, at: number, i: number): number =>
  (bytes[at + 32 * (i >> 7) + (i & 31)] >> (2 * ((i >> 5) & 3))) & 3;

const Q2_K: Quantization = {
  ...{ name: "Q2_K", blockValues: 256, blockBytes: 84, codeBits: 2, groupSize: 16, hasMinimums: true },
  unpack(bytes, at, { codes, scales, minimums }, group) {
    const [scale, minimum] = [halfAt(bytes, at + 80), halfAt(bytes, at + 82)];
    for (let g = 0; g < 16; g++) {
      scales[group + g] = scale * (bytes[at + g] & 15);
      minimums[group + g] = -minimum * (bytes[at + g] >> 4);
    }
    for (let i = 0; i < 256; i++) codes[16 * group + i] = twoBits(bytes, at + 16, i);
  },
};

const Q3_K: Quantization = {
  ...{ name: "Q3_K", blockValues: 256, blockBytes: 110, codeBits: 3, groupSize: 16, hasMinimums: false },
  unpack(bytes, at, { codes, scales }, group) {
    const scale = halfAt(bytes, at + 108);
    for (let g = 0; g < 16; g++) {
      const low = (bytes[at + 96 + (g & 7)] >> (4 * (g >> 3))) & 15;
      const high = (bytes[at + 104 + (g & 3)] >> (2 * (g >> 2))) & 3;
      scales[group + g] = scale * ((low | (high << 4)) - 32);
    }
    for (let i = 0; i < 256; i++) codes[16 * group + i] = twoBits(bytes, at + 32, i) | (oneBit(bytes, at, i) << 2);
  },
};

/** Q4_K and Q5_K. Twelve bytes hold six bits of each group's scale and of its minimum. */
function withSixBitScales(name: string, codeBits: 4 | 5): Quantization {
  const nibbles = codeBits === 5 ? 48 : 16;
  const unpack: Quantization["unpack"] = (bytes, at, { source, words, scales, minimums }, group) => {
    const scale = halfAt(bytes, at);
    const minimum = halfAt(bytes, at + 2);
    for (let g = 0; g < 4; g++) {
      const ofScale = bytes[at + 4 + g];
      const ofMinimum = bytes[at + 8 + g];
      const shared = bytes[at + 12 + g];
      scales[group + g] = scale * (ofScale & 63);
      minimums[group + g] = -minimum * (ofMinimum & 63);
      scales[group + g + 4] = scale * ((shared & 15) | ((ofScale >> 6) << 4));
      minimums[group + g + 4] = -minimum * ((shared >> 4) | ((ofMinimum >> 6) << 4));
    }
    for (let g = 0; g < 8; g += 2) {
      for (let i = 0; i < 8; i++) {
        const lows = source.getInt32(at + nibbles + 16 * g + 4 * i, true);
        const fifths = codeBits === 5 ? source.getInt32(at + 16 + 4 * i, true) >> g : 0;
        words[8 * (group + g) + i] = (lows & LOW_NIBBLES) | ((fifths << 4) & 0x10101010);
        words[8 * (group + g + 1) + i] = ((lows >> 4) & LOW_NIBBLES) | ((fifths << 3) & 0x10101010);
      }
    }
  };
  return { name, blockValues: 256, blockBytes: nibbles + 128, codeBits, groupSize: 32, hasMinimums: true, unpack };
}

const Q6_K: Quantization = {
  ...{ name: "Q6_K", blockValues: 256, blockBytes: 210, codeBits: 6, groupSize: 16, hasMinimums: false },
  unpack(bytes, at, { source, words, scales }, group) {
    const scale = halfAt(bytes, at + 208);
    for (let g = 0; g < 16; g++) scales[group + g] = scale * ((bytes[at + 192 + g] << 24) >> 24);
    for (let i = 0; i < 256; i += 4) {
      const lows = source.getInt32(at + 64 * (i >> 7) + (i & 63), true) >> (4 * ((i >> 6) & 1));
      const highs = source.getInt32(at + 128 + 32 * (i >> 7) + (i & 31), true) >> (2 * ((i >> 5) & 3));
      words[4 * group + (i >> 2)] = (lows & LOW_NIBBLES) | ((highs << 4) & 0x30303030);
    }
  },
};

/** By GGML's number for each. */
export const ENCODINGS: ReadonlyMap<number, Encoding> = new Map<number, Encoding>([
  [0, { name: "F32", blockValues: 1, blockBytes: 4, decode: (buffer) => new Float32Array(buffer) }],
  [1, { name: "F16", blockValues: 1, blockBytes: 2, decode: (buffer) => fromFloat16(new Uint16Array(buffer)) }],
  [30, { name: "BF16", blockValues: 1, blockBytes: 2, decode: (buffer) => fromBfloat16(new Uint16Array(buffer)) }],
  [8, Q8_0],
  [2, simple("Q4_0", 4, false)],
  [3, simple("Q4_1", 4, true)],
  [6, simple("Q5_0", 5, false)],
  [7, simple("Q5_1", 5, true)],
  [10, Q2_K],
  [11, Q3_K],
  [12, withSixBitScales("Q4_K", 4)],
  [13, withSixBitScales("Q5_K", 5)],
  [14, Q6_K],
  [20, IQ4_NL],
  [23, IQ4_XS],
]);

export function unpackGroups(quantization: Quantization, bytes: Uint8Array): Groups {
  const { blockValues, blockBytes, groupSize, hasMinimums, unpack } = quantization;
  const blocks = bytes.length / blockBytes;
  const groupsPerBlock = blockValues / groupSize;
  const codes = new Uint8Array(blocks * blockValues);
  const scales = new Float32Array(blocks * groupsPerBlock);
  const minimums = new Float32Array(hasMinimums ? scales.length : 0);
  const source = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const out = { codes, scales, minimums, source, words: new Int32Array(codes.buffer) };
  for (let block = 0; block < blocks; block++) unpack(bytes, block * blockBytes, out, block * groupsPerBlock);
  return hasMinimums ? { codes, scales, minimums } : { codes, scales };
}

export function dequantize({ codeBits, groupSize }: Quantization, { codes, scales, minimums }: Groups): Float32Array {
  const values = new Float32Array(codes.length);
  const zero = minimums ? 0 : 1 << (codeBits - 1);
  for (let group = 0, i = 0; group < scales.length; group++) {
    const minimum = minimums ? minimums[group] : 0;
    for (const end = i + groupSize; i < end; i++) values[i] = scales[group] * (codes[i] - zero) + minimum;
  }
  return values;
}
