import { ModelError } from "../../workers/model-error.ts";
import { fromBfloat16, fromFloat16 } from "../onnx/float16.ts";
import { fromE4m3, fromE5m2, rowScaler, SCALE_SUFFIXES, type ScaleRows } from "./float8.ts";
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
  ["F8_E4M3", { bytes: 1, decode: fromE4m3 }],
  ["F8_E5M2", { bytes: 1, decode: fromE5m2 }],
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
        `The tensor ${name} is stored as ${tensor.dtype}; chatc reads ${[...ENCODINGS.keys()].join(", ")}`,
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
    const columns = shape.at(-1) ?? 1;
    const scaleRows = encoding.bytes === 1 ? this.#scalerOf(name, shape) : undefined;
    const pieceBytes = Math.ceil(VALUES_PER_PIECE / columns) * columns * encoding.bytes;
    for (let position = tensor.start; position < tensor.end; position += pieceBytes) {
      const values = encoding.decode(readBytes(tensor.path, position, Math.min(pieceBytes, tensor.end - position)));
      yield scaleRows?.(values, (position - tensor.start) / columns) ?? values;
    }
  }

  #scalerOf(name: string, shape: readonly number[]): ScaleRows {
    const scaleName = SCALE_SUFFIXES.map((suffix) => name + suffix).find((candidate) => this.has(candidate));
    if (!scaleName) throw new ModelError("corrupt", `The weights lack the scales of the 8-bit tensor ${name}`);
    const scaleShape = this.shapeOf(scaleName);
    const scales = Float32Array.from([...this.read(scaleName, scaleShape)].flatMap((piece) => [...piece]));
    const scaleRows = rowScaler(shape, scales, scaleShape);
    if (scaleRows) return scaleRows;
    throw new ModelError("corrupt", `The tensor ${scaleName} has shape [${scaleShape}], which doesn't fit [${shape}]`);
  }
}
