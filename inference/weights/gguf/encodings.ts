// How GGML stores a row of weights. Every quantization here comes down to small whole codes, with a scale and perhaps
// a minimum for each group of 16 or 32.
import { fromBfloat16, fromFloat16, halfToNumber } from "../../onnx/float16.ts";
import { IQ4_NL, IQ4_XS } from "./nonlinear.ts";

export interface Groups {
  codes: Uint8Array;
  scales: Float32Array;
  /** Where there are some, a value is scale × code + minimum. Elsewhere, the middle code stands for zero. */
  minimums?: Float32Array;
}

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
  unpack(bytes: Uint8Array, at: number, out: Required<Groups>, group: number): void;
}

export type Encoding = FloatEncoding | Quantization;

const halfAt = (bytes: Uint8Array, at: number): number => halfToNumber(bytes[at] | (bytes[at + 1] << 8));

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
  unpack(bytes, at, { codes, scales }, group) {
    scales[group] = halfAt(bytes, at);
    for (let i = 0; i < 32; i++) codes[32 * group + i] = bytes[at + 2 + i] ^ 128;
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
  const unpack: Quantization["unpack"] = (bytes, at, { codes, scales, minimums }, group) => {
    const [scale, minimum] = [halfAt(bytes, at), halfAt(bytes, at + 2)];
    for (let g = 0; g < 4; g++) {
      const ofScale = bytes[at + 4 + g];
      const ofMinimum = bytes[at + 8 + g];
      const shared = bytes[at + 12 + g];
      scales[group + g] = scale * (ofScale & 63);
      minimums[group + g] = -minimum * (ofMinimum & 63);
      scales[group + g + 4] = scale * ((shared & 15) | ((ofScale >> 6) << 4));
      minimums[group + g + 4] = -minimum * ((shared >> 4) | ((ofMinimum >> 6) << 4));
    }
    for (let i = 0; i < 256; i++) {
      const low = (bytes[at + nibbles + 32 * (i >> 6) + (i & 31)] >> (4 * ((i >> 5) & 1))) & 15;
      codes[32 * group + i] = codeBits === 5 ? low | (oneBit(bytes, at + 16, i) << 4) : low;
    }
  };
  return { name, blockValues: 256, blockBytes: nibbles + 128, codeBits, groupSize: 32, hasMinimums: true, unpack };
}

const Q6_K: Quantization = {
  ...{ name: "Q6_K", blockValues: 256, blockBytes: 210, codeBits: 6, groupSize: 16, hasMinimums: false },
  unpack(bytes, at, { codes, scales }, group) {
    const scale = halfAt(bytes, at + 208);
    for (let g = 0; g < 16; g++) scales[group + g] = scale * ((bytes[at + 192 + g] << 24) >> 24);
    for (let i = 0; i < 256; i++) {
      const low = (bytes[at + 64 * (i >> 7) + (i & 63)] >> (4 * ((i >> 6) & 1))) & 15;
      codes[16 * group + i] = low | (twoBits(bytes, at + 128, i) << 4);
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
  const out = { codes, scales, minimums: new Float32Array(hasMinimums ? scales.length : 0) };
  for (let block = 0; block < blocks; block++) unpack(bytes, block * blockBytes, out, block * groupsPerBlock);
  return hasMinimums ? out : { codes, scales };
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
