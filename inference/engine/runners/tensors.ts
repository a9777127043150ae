import { Tensor } from "onnxruntime-node";
import { fromFloat16, toFloat16 } from "../../onnx/float16.ts";

const ARRAYS = {
  float32: Float32Array,
  float16: Uint16Array,
  int32: Int32Array,
  int64: BigInt64Array,
  bool: Uint8Array,
};

export type ElementType = keyof typeof ARRAYS;
export type Feeds = Record<string, Tensor>;

export function isElementType(type: string): type is ElementType {
  return Object.hasOwn(ARRAYS, type);
}

function product(sizes: readonly number[]): number {
  return sizes.reduce((all, size) => all * size, 1);
}

export function byteSize(type: ElementType, dims: readonly number[]): number {
  return product(dims) * ARRAYS[type].BYTES_PER_ELEMENT;
}

function bytesOf(tensor: Tensor): Uint8Array {
  const { buffer, byteOffset, byteLength } = tensor.data as Uint8Array;
  return new Uint8Array(buffer, byteOffset, byteLength);
}

export function halvesOf(tensor: Tensor): Uint16Array {
  const { buffer, byteOffset, length } = tensor.data as Uint16Array;
  return new Uint16Array(buffer, byteOffset, length);
}

/** From Node 24 a float16 tensor holds a Float16Array, which ONNX Runtime's binding can't take as an input. */
export function feedable(tensor: Tensor): Tensor {
  if (tensor.type !== "float16" || tensor.location !== "cpu") return tensor;
  return Object.defineProperty(tensor, "data", { value: halvesOf(tensor) });
}

/** A tensor of 16- or 32-bit floats, as an input of either type. */
export function floatsAs(type: ElementType, tensor: Tensor): Tensor {
  if (tensor.type === "float16" && type === "float32") return new Tensor(fromFloat16(halvesOf(tensor)), tensor.dims);
  const narrows = tensor.type === "float32" && type === "float16";
  return feedable(narrows ? new Tensor(type, toFloat16(tensor.data as Float32Array), tensor.dims) : tensor);
}

export function zeros(type: ElementType, dims: readonly number[]): Tensor {
  return feedable(new Tensor(type, new ARRAYS[type](product(dims)), dims));
}

/** A tensor of an integer or boolean type, filled from each element's index. */
export function integers(type: ElementType, dims: readonly number[], valueAt: (index: number) => number): Tensor {
  const tensor = zeros(type, dims);
  const data = tensor.data as { [index: number]: number | bigint };
  for (let i = 0; i < tensor.size; i++) data[i] = type === "int64" ? BigInt(valueAt(i)) : valueAt(i);
  return tensor;
}

/** A copy of the first `length` entries along one axis. */
export function truncated(tensor: Tensor, axis: number, length: number): Tensor {
  const result = zeros(tensor.type as ElementType, tensor.dims.with(axis, length));
  const [source, target] = [bytesOf(tensor), bytesOf(result)];
  const runs = product(tensor.dims.slice(0, axis));
  const [stride, kept] = [source.length / runs, target.length / runs];
  for (let run = 0; run < runs; run++) target.set(source.subarray(run * stride, run * stride + kept), run * kept);
  return result;
}

export function lastRow(tensor: Tensor): Float32Array {
  const start = tensor.size - tensor.dims[tensor.dims.length - 1];
  if (tensor.type === "float16") return fromFloat16(halvesOf(tensor).subarray(start));
  return (tensor.data as Float32Array).subarray(start);
}

export function integerList(values: readonly number[]): Tensor {
  return new Tensor(Int32Array.from(values));
}

/** The slices of a float32 tensor along its first axis. */
export function rowsOf(tensor: Tensor): Float32Array[] {
  const width = tensor.size / tensor.dims[0];
  const values = tensor.data as Float32Array;
  return Array.from({ length: tensor.dims[0] }, (_, row) => values.subarray(row * width, (row + 1) * width));
}
