import { closeSync, fstatSync, openSync, readSync } from "node:fs";
import { ModelError } from "../../sources/model-error.ts";
import { fromBfloat16, fromFloat16 } from "../onnx/float16.ts";
import { textModelName } from "./tensor-names.ts";
import type { TensorSource } from "./tensor-source.ts";

interface Encoding {
  bytes: number;
  decode(buffer: ArrayBuffer): Float32Array;
}

const ENCODINGS = new Map<string, Encoding>([
  ["F32", { bytes: 4, decode: (buffer) => new Float32Array(buffer) }],
  ["F16", { bytes: 2, decode: (buffer) => fromFloat16(new Uint16Array(buffer)) }],
  ["BF16", { bytes: 2, decode: (buffer) => fromBfloat16(new Uint16Array(buffer)) }],
]);
const MAX_HEADER_BYTES = 100_000_000;
const VALUES_PER_PIECE = 1 << 20;

interface StoredTensor {
  path: string;
  dtype: string;
  shape: number[];
  start: number;
  end: number;
}

export function readBytes(descriptor: number, position: number, length: number): ArrayBuffer {
  const bytes = new Uint8Array(length);
  for (let filled = 0; filled < length; ) {
    const count = readSync(descriptor, bytes, filled, length - filled, position + filled);
    if (count === 0) throw new Error("the file is cut short");
    filled += count;
  }
  return bytes.buffer;
}

function readHeader(path: string): [string, StoredTensor][] {
  const descriptor = openSync(path, "r");
  try {
    const length = Number(new DataView(readBytes(descriptor, 0, 8)).getBigUint64(0, true));
    if (length > MAX_HEADER_BYTES) throw new Error("it has no header (if it is a Git LFS pointer, run `git lfs pull`)");
    const { __metadata__, ...header } = JSON.parse(Buffer.from(readBytes(descriptor, 8, length)).toString());
    const { size } = fstatSync(descriptor);
    return Object.keys(header).map((name) => {
      const { dtype, shape, data_offsets: offsets } = header[name];
      const [start, end] = offsets.map((offset: number) => 8 + length + offset);
      if (!Array.isArray(shape) || !(start >= 8 + length)) throw new Error(`its entry for ${name} is malformed`);
      if (end > size) throw new Error("the file is cut short");
      return [textModelName(name), { path, dtype, shape, start, end }];
    });
  } catch (cause) {
    throw new ModelError("corrupt", `Can't read ${path} as safetensors: ${(cause as Error).message}`, { cause });
  } finally {
    closeSync(descriptor);
  }
}

/** The tensors in one or more safetensors files. */
export class Checkpoint implements TensorSource {
  readonly #tensors: Map<string, StoredTensor>;

  constructor(paths: readonly string[]) {
    this.#tensors = new Map(paths.flatMap(readHeader));
  }

  /** If no tensor is stored as `name`, reads `other` in its place. */
  fallBack(name: string, other: string): void {
    const tensor = this.#tensors.get(name) ?? this.#tensors.get(other);
    if (tensor) this.#tensors.set(name, tensor);
  }

  has(name: string): boolean {
    return this.#tensors.has(name);
  }

  names(): string[] {
    return [...this.#tensors.keys()];
  }

  shapeOf(name: string): readonly number[] {
    return this.#tensors.get(name)?.shape ?? [];
  }

  *read(name: string, shape: readonly number[]): Generator<Float32Array> {
    const tensor = this.#tensors.get(name);
    if (!tensor) throw new ModelError("corrupt", `The weights lack the tensor ${name}, which config.json calls for`);
    const encoding = ENCODINGS.get(tensor.dtype);
    if (!encoding)
      throw new ModelError(
        "unsupported",
        `The tensor ${name} is stored as ${tensor.dtype}; chatc reads F32, F16 and BF16`,
      );
    if (tensor.shape.join() !== shape.join()) {
      throw new ModelError(
        "corrupt",
        `The tensor ${name} has shape [${tensor.shape}], but config.json calls for [${shape}]`,
      );
    }
    if (tensor.end - tensor.start !== shape.reduce((bytes, size) => bytes * size, encoding.bytes)) {
      throw new ModelError(
        "corrupt",
        `Can't read ${tensor.path} as safetensors: the length of ${name} doesn't fit its shape`,
      );
    }
    const columns = shape[shape.length - 1];
    const pieceBytes = Math.ceil(VALUES_PER_PIECE / columns) * columns * encoding.bytes;
    const descriptor = openSync(tensor.path, "r");
    try {
      for (let position = tensor.start; position < tensor.end; position += pieceBytes) {
        yield encoding.decode(readBytes(descriptor, position, Math.min(pieceBytes, tensor.end - position)));
      }
    } finally {
      closeSync(descriptor);
    }
  }
}
