// Checkpoints in 8-bit floats. A weight is its byte's value times a scale, which it shares with a block of the matrix, a row
// or the whole tensor. Activations stay as wide as in any other model, so the scales that are stored for them are not read.
import { halfToNumber } from "../onnx/float16.ts";
import type { Config } from "./config.ts";

/** What follows a tensor's name in that of its scales: transformers' and compressed-tensors'. Both multiply. */
export const SCALE_SUFFIXES = ["_scale_inv", "_scale"];

const IMPLEMENTED = "unquantized weights, and FP8 by the methods fp8 and compressed-tensors";

/** E4M3 has no infinity, and only its highest code is not a number. */
function e4m3(byte: number): number {
  const [exponent, fraction] = [(byte >> 3) & 15, (byte & 7) / 8];
  if ((byte & 127) === 127) return Number.NaN;
  return (byte & 128 ? -1 : 1) * (exponent ? (1 + fraction) * 2 ** (exponent - 7) : fraction * 2 ** -6);
}

function decoderOf(numberOf: (byte: number) => number): (buffer: ArrayBuffer) => Float32Array {
  const table = Float32Array.from({ length: 256 }, (_, byte) => numberOf(byte));
  return (buffer) => {
    const [bytes, values] = [new Uint8Array(buffer), new Float32Array(buffer.byteLength)];
    for (let i = 0; i < bytes.length; i++) values[i] = table[bytes[i]];
    return values;
  };
}

export const fromE4m3 = decoderOf(e4m3);
/** E5M2 is the high byte of a 16-bit float. */
export const fromE5m2 = decoderOf((byte) => halfToNumber(byte << 8));

const isPowerOfTwo = (size: unknown): boolean => Number.isInteger(Math.log2(Number(size)));

function checkBlocks(config: Config, key: string): void {
  if (![config.get(key) ?? []].flat().every(isPowerOfTwo)) throw config.unsupported(key, "powers of two");
}

function checkCompressedTensors(config: Config): void {
  if (config.get("format") !== "float-quantized" && config.get("format") !== "naive-quantized") {
    throw config.unsupported("format", "float-quantized");
  }
  if (Object.keys(config.section("transform_config").values).length) {
    throw config.unsupported("transform_config", "weights that aren't rotated");
  }
  const sparsity = config.section("sparsity_config");
  if ((sparsity.get("format") ?? "dense") !== "dense") throw sparsity.unsupported("format", "dense");
  const groups = config.section("config_groups");
  for (const name of Object.keys(groups.values)) {
    const weights = groups.section(name).section("weights");
    if (weights.get("type") !== "float") throw weights.unsupported("type", "float");
    if (weights.get("num_bits") !== 8) throw weights.unsupported("num_bits", "8");
    if (weights.get("symmetric") === false) throw weights.unsupported("symmetric", "true");
    if (["group", "dynamic", true].includes(weights.get("actorder") as string)) {
      throw weights.unsupported("actorder", "columns in their own order");
    }
    for (const key of ["block_structure", "group_size"]) checkBlocks(weights, key);
  }
}

/** Refuses any quantization but FP8. */
export function checkQuantization(config: Config): void {
  if (config.has("quantization")) throw config.unsupported("quantization", IMPLEMENTED);
  for (const key of ["quantization_config", "compression_config"].filter((key) => config.has(key))) {
    const stated = config.section(key);
    if (stated.has("quant_algo") || stated.has("producer")) {
      throw stated.with({ quant_method: "modelopt" }).unsupported("quant_method", IMPLEMENTED);
    }
    const method = stated.get("quant_method");
    if (method === "compressed-tensors") checkCompressedTensors(stated);
    else if (method === "fp8") checkBlocks(stated, "weight_block_size");
    else throw stated.unsupported("quant_method", IMPLEMENTED);
  }
}

/**
 * How many places along an axis share each of its scales. The last block may be short, but `checkQuantization` has seen to it
 * that the size is a power of two, and only one of those gives the count.
 */
function blockSizeOf(length: number, scaleCount: number): number | undefined {
  const size = 2 ** Math.ceil(Math.log2(length / scaleCount));
  return size >= 1 && Math.ceil(length / size) === scaleCount ? size : undefined;
}

/** Multiplies some whole rows, from the row `first` on, by their scales. */
export type ScaleRows = (values: Float32Array, first: number) => Float32Array;

/** For a matrix, or a stack of experts' matrices. Undefined if the scales don't fit it. */
export function rowScaler(
  shape: readonly number[],
  scales: Float32Array,
  scaleShape: readonly number[],
): ScaleRows | undefined {
  const [rows, columns] = shape.slice(-2);
  const grid = shape.map((_, axis) => scaleShape[axis] ?? 1);
  const [down, across] = grid.slice(-2);
  const matrices = scales.length / (down * across);
  const [height, width] = [blockSizeOf(rows, down), blockSizeOf(columns, across)];
  if (!height || !width || scaleShape.length > shape.length) return undefined;
  if (matrices !== 1 && (shape.length !== 3 || matrices !== shape[0])) return undefined;
  return (values, first) => {
    for (let row = first, at = 0; at < values.length; row++) {
      const start = ((Math.floor(row / rows) % matrices) * down + Math.floor((row % rows) / height)) * across;
      for (let block = 0; block < across; block++) {
        const scale = scales[start + block];
        for (const end = at + Math.min(width, columns - block * width); at < end; at++) values[at] *= scale;
      }
    }
    return values;
  };
}
