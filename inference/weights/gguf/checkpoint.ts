// The tensors in a model's GGUF files, as transformers names and orders them.
import { ModelError } from "../../../workers/model-error.ts";
import { readBytes, sizeOf } from "../stored-file.ts";
import type { Tensor, TensorSource } from "../tensor-source.ts";
import { dequantize, type Encoding, unpackGroups } from "./encodings.ts";
import type { Contents } from "./family.ts";
import { layoutOf, repack } from "./repack.ts";
import { byteLength, type NamedTensor, nameTensors, rowsOf } from "./tensor-table.ts";

export interface GgufConversion {
  contents: Contents;
  /** Quantized matrices whose codes fit in so many bits are offered as they are. */
  keptBits: number;
}

const VALUES_PER_PIECE = 1 << 20;

function decode(encoding: Encoding, bytes: Uint8Array<ArrayBuffer>): Float32Array {
  return "decode" in encoding ? encoding.decode(bytes.buffer) : dequantize(encoding, unpackGroups(encoding, bytes));
}

/** Rows of `width` elements, with each row's groups taken from the given places. */
function regroup<Rows extends Uint8Array | Float32Array>(rows: Rows, width: number, places?: number[]): Rows {
  if (!places) return rows;
  const [ordered, size] = [rows.slice() as Rows, width / places.length];
  for (let start = 0; start < rows.length; start += width) {
    for (const [group, place] of places.entries()) {
      ordered.set(rows.subarray(start + place * size, start + (place + 1) * size), start + group * size);
    }
  }
  return ordered;
}

export class GgufCheckpoint implements TensorSource {
  readonly #paths: readonly string[];
  readonly #label: string;
  readonly #keptBits: number;
  readonly #tensors: Map<string, NamedTensor>;

  constructor(paths: readonly string[], { contents, keptBits }: GgufConversion) {
    this.#paths = paths;
    this.#label = contents.label;
    this.#keptBits = keptBits;
    this.#tensors = nameTensors(contents);
    const sizes = paths.map(sizeOf);
    for (const { part, offset, encoding, shape } of this.#tensors.values()) {
      if (offset + byteLength(encoding, shape) <= sizes[part]) continue;
      throw new ModelError("corrupt", `Cannot read ${paths[part]}: the file is cut short. Download it again.`);
    }
  }

  has(name: string): boolean {
    return this.#tensors.has(name);
  }

  read(name: string, shape: readonly number[]): Tensor {
    const tensor = this.#tensors.get(name);
    // A file may have some of the biases that transformers takes all together.
    if (!tensor && name.endsWith(".bias")) return [new Float32Array(shape[0])];
    if (!tensor) throw new ModelError("corrupt", `${this.#label} lacks the tensor that transformers calls ${name}`);
    const axesOf = (sizes: readonly number[]): string => sizes.filter((size) => size !== 1).join();
    if (axesOf(tensor.shape) !== axesOf(shape)) {
      const fault = `${tensor.name} has shape [${tensor.shape}], but the metadata calls for [${shape}]`;
      throw new ModelError("corrupt", `${this.#label}: ${fault}`);
    }
    return this.#open(tensor);
  }

  #open(tensor: NamedTensor): Tensor {
    const { encoding, shape, restoration: { originalOf, columnGroups } = {} } = tensor;
    const columns = shape[shape.length - 1];
    const values = this.#pieces(tensor, (bytes) => {
      const piece = regroup(decode(encoding, bytes), columns, columnGroups);
      return originalOf ? piece.map(originalOf) : piece;
    });
    if ("decode" in encoding || originalOf) return values;
    const layout = layoutOf(encoding);
    if (layout.bits > this.#keptBits || (columns / (columnGroups?.length ?? 1)) % layout.blockSize) return values;
    const pieces = this.#pieces(tensor, (bytes) => {
      const { codes, scales, offsets } = repack(encoding, unpackGroups(encoding, bytes));
      const blocks = columns / layout.blockSize;
      return {
        codes: regroup(codes, (columns * layout.bits) / 8, columnGroups),
        scales: regroup(scales, blocks, columnGroups),
        offsets: offsets && regroup(offsets, blocks, columnGroups),
      };
    });
    const takeRows = (first: number, count: number): Tensor => this.#open(rowsOf(tensor, first, count));
    return Object.assign(values, { quantized: [{ layout, rows: shape[0], pieces }], takeRows });
  }

  *#pieces<Piece>(tensor: NamedTensor, convert: (bytes: Uint8Array<ArrayBuffer>) => Piece): Generator<Piece> {
    const { part, offset, shape, encoding, restoration } = tensor;
    // A vector's rows are its values.
    const columns = shape.length > 1 || encoding.blockValues > 1 ? shape[shape.length - 1] : 1;
    const rowBytes = byteLength(encoding, [columns]);
    const rows = byteLength(encoding, shape) / rowBytes;
    const rowsPerPiece = Math.ceil(VALUES_PER_PIECE / columns);
    const readRows = (first: number, count: number): Uint8Array<ArrayBuffer> =>
      new Uint8Array(readBytes(this.#paths[part], offset + first * rowBytes, count * rowBytes));
    for (let first = 0; first < rows; first += rowsPerPiece) {
      const count = Math.min(rowsPerPiece, rows - first);
      if (!restoration?.rowOf) {
        yield convert(readRows(first, count));
        continue;
      }
      // A piece's rows lie near each other, and one read of them all is quicker than one for each.
      const places = Array.from({ length: count }, (_, row) => restoration.rowOf?.(first + row) as number);
      const lowest = places.reduce((least, place) => Math.min(least, place));
      const stored = readRows(lowest, places.reduce((most, place) => Math.max(most, place)) + 1 - lowest);
      const bytes = new Uint8Array(count * rowBytes);
      for (const [row, place] of places.entries()) {
        bytes.set(stored.subarray((place - lowest) * rowBytes, (place + 1 - lowest) * rowBytes), row * rowBytes);
      }
      yield convert(bytes);
    }
  }
}
