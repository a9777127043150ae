// The GGUF container: metadata, a table of tensors, then their data.
import { createWriteStream } from "node:fs";
import { pipeline } from "node:stream/promises";
import { GGMLQuantizationType, type GGUFTypedMetadata, GGUFValueType, serializeGgufMetadata } from "@huggingface/gguf";
import { toFloat16 } from "../../inference/onnx/float16.ts";

export type GgufType = "f32" | "f16" | "q8_0";
export type Metadata = Record<string, { type: GGUFValueType; subType?: GGUFValueType; value: unknown }>;

export interface GgufTensor {
  name: string;
  /** Rows first, as in PyTorch. */
  shape: number[];
  type: GgufType;
  /** Whole rows at a time. */
  values(): Iterable<Float32Array>;
}

export const Q8_BLOCK = 32;
const Q8_BLOCK_BYTES = 2 + Q8_BLOCK;
const ALIGNMENT = 32;

/** Each block is a float16 scale, then its values as signed bytes. */
function toQ8(values: Float32Array): Int8Array {
  const scales = new Float32Array(values.length / Q8_BLOCK);
  const blocks = new Int8Array(scales.length * Q8_BLOCK_BYTES);
  for (let block = 0; block < scales.length; block++) {
    const first = block * Q8_BLOCK;
    let largest = 0;
    for (let i = 0; i < Q8_BLOCK; i++) largest = Math.max(largest, Math.abs(values[first + i]));
    scales[block] = largest / 127;
    const inverse = largest && 127 / largest;
    for (let i = 0; i < Q8_BLOCK; i++) blocks[block * Q8_BLOCK_BYTES + 2 + i] = Math.round(values[first + i] * inverse);
  }
  const halves = new Uint16Array(blocks.buffer);
  for (const [block, scale] of toFloat16(scales).entries()) halves[(block * Q8_BLOCK_BYTES) / 2] = scale;
  return blocks;
}

interface Encoding {
  id: GGMLQuantizationType;
  bytesPerValue: number;
  encode(values: Float32Array): ArrayBufferView;
}

const ENCODINGS: Record<GgufType, Encoding> = {
  f32: { id: GGMLQuantizationType.F32, bytesPerValue: 4, encode: (values) => values },
  f16: { id: GGMLQuantizationType.F16, bytesPerValue: 2, encode: toFloat16 },
  q8_0: { id: GGMLQuantizationType.Q8_0, bytesPerValue: Q8_BLOCK_BYTES / Q8_BLOCK, encode: toQ8 },
};

const bytesOf = (view: ArrayBufferView): Uint8Array => new Uint8Array(view.buffer, view.byteOffset, view.byteLength);
const uint32 = (value: number): Uint8Array => bytesOf(Uint32Array.of(value));
const uint64 = (value: number): Uint8Array => bytesOf(BigUint64Array.of(BigInt(value)));
const paddingAfter = (length: number): number => (ALIGNMENT - (length % ALIGNMENT)) % ALIGNMENT;

function byteLengthOf({ shape, type }: GgufTensor): number {
  return shape.reduce((bytes, size) => bytes * size, ENCODINGS[type].bytesPerValue);
}

/** The library writes the metadata. It has no way to write a new table of tensors. */
function headerOf(metadata: Metadata, tensors: readonly GgufTensor[]): Uint8Array {
  const counts = {
    version: { type: GGUFValueType.UINT32, value: 3 },
    tensor_count: { type: GGUFValueType.UINT64, value: BigInt(tensors.length) },
  };
  const parts = [serializeGgufMetadata({ ...counts, ...metadata } as GGUFTypedMetadata, { alignment: 1 })];
  let offset = 0;
  for (const tensor of tensors) {
    const name = Buffer.from(tensor.name);
    parts.push(uint64(name.length), name, uint32(tensor.shape.length), ...tensor.shape.toReversed().map(uint64));
    parts.push(uint32(ENCODINGS[tensor.type].id), uint64(offset));
    offset += byteLengthOf(tensor);
    offset += paddingAfter(offset);
  }
  return Buffer.concat(parts);
}

function* fileBytes(metadata: Metadata, tensors: readonly GgufTensor[]): Generator<Uint8Array> {
  const header = headerOf(metadata, tensors);
  yield header;
  yield new Uint8Array(paddingAfter(header.length));
  for (const tensor of tensors) {
    for (const piece of tensor.values()) yield bytesOf(ENCODINGS[tensor.type].encode(piece));
    yield new Uint8Array(paddingAfter(byteLengthOf(tensor)));
  }
}

export function writeGgufFile(path: string, metadata: Metadata, tensors: readonly GgufTensor[]): Promise<void> {
  return pipeline(fileBytes(metadata, tensors), createWriteStream(path));
}
