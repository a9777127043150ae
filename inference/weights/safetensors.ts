import { ModelError } from "../../workers/model-error.ts";
import { fromBfloat16, fromFloat16 } from "../onnx/float16.ts";
import { headerEnd, LENGTH_BYTES, notSafetensors, parseHeader, type TensorPlace } from "./safetensors-header.ts";
import { readBytes, sizeOf } from "./stored-file.ts";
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
const VALUES_PER_PIECE = 1 << 20;

interface StoredTensor extends TensorPlace {
  path: string;
}

function readHeader(path: string): [string, StoredTensor][] {
  const read = (start: number, end: number): Uint8Array => new Uint8Array(readBytes(path, start, end - start));
  try {
    const [tensors, size] = [parseHeader(read(LENGTH_BYTES, headerEnd(read(0, LENGTH_BYTES)))), sizeOf(path)];
    if (tensors.some(([, { end }]) => end > size)) throw new Error("the file is cut short");
    return tensors.map(([name, place]) => [name, { ...place, path }]);
  } catch (cause) {
    throw notSafetensors(path, cause);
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
    for (let position = tensor.start; position < tensor.end; position += pieceBytes) {
      yield encoding.decode(readBytes(tensor.path, position, Math.min(pieceBytes, tensor.end - position)));
    }
  }
}
