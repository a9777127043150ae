// The start of a GGUF file: its metadata and its table of tensors. @huggingface/gguf would drop the U+FEFF that some
// tokens begin with, and takes seconds over a large vocabulary.

import { ModelError } from "../workers/model-error.ts";
import type { Files } from "./files.ts";

export interface TensorEntry {
  name: string;
  /** Rows first, as in PyTorch. */
  shape: number[];
  /** GGML's number for its encoding. */
  type: number;
  /** From the start of the file. */
  offset: number;
}

export interface GgufHeader {
  metadata: Record<string, unknown>;
  tensors: TensorEntry[];
}

const FIRST_READ = 2e6;
/** The largest vocabularies take a tenth of this. */
const MAX_HEADER_BYTES = 160e6;
const MAX_AXES = 4;
const STRING = 8;
const ARRAY = 9;

/** By GGUF's number for a type of value. */
const SCALARS: Record<number, [size: number, read: (view: DataView, at: number) => number | boolean]> = {
  0: [1, (view, at) => view.getUint8(at)],
  1: [1, (view, at) => view.getInt8(at)],
  2: [2, (view, at) => view.getUint16(at, true)],
  3: [2, (view, at) => view.getInt16(at, true)],
  4: [4, (view, at) => view.getUint32(at, true)],
  5: [4, (view, at) => view.getInt32(at, true)],
  6: [4, (view, at) => view.getFloat32(at, true)],
  7: [1, (view, at) => view.getUint8(at) !== 0],
  10: [8, (view, at) => Number(view.getBigUint64(at, true))],
  11: [8, (view, at) => Number(view.getBigInt64(at, true))],
  12: [8, (view, at) => view.getFloat64(at, true)],
};
const UTF8 = new TextDecoder("utf-8", { ignoreBOM: true });

class NeedsMoreBytes extends Error {}

class Cursor {
  position = 0;
  readonly #bytes: Uint8Array;
  readonly #view: DataView;

  constructor(bytes: Uint8Array) {
    this.#bytes = bytes;
    this.#view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  }

  #require(length: number): void {
    if (this.position + length > MAX_HEADER_BYTES) throw new Error("its header is damaged");
    if (this.position + length > this.#bytes.length) throw new NeedsMoreBytes();
  }

  /** Moves past some bytes, and says where they start. */
  #take(length: number): number {
    this.#require(length);
    this.position += length;
    return this.position - length;
  }

  uint32(): number {
    return this.#view.getUint32(this.#take(4), true);
  }

  uint64(): number {
    return this.uint32() + this.uint32() * 2 ** 32;
  }

  text(length = this.uint64()): string {
    return UTF8.decode(this.#bytes.subarray(this.#take(length), this.position));
  }

  list<Item>(length: number, read: () => Item): Item[] {
    this.#require(length);
    const items: Item[] = [];
    while (items.length < length) items.push(read());
    return items;
  }

  value(type: number): unknown {
    if (type === STRING) return this.text();
    if (type === ARRAY) {
      const inner = this.uint32();
      return this.list(this.uint64(), () => this.value(inner));
    }
    if (!SCALARS[type]) throw new Error(`its header has a value of the unknown type ${type}`);
    const [size, read] = SCALARS[type];
    return read(this.#view, this.#take(size));
  }
}

function readEntry(cursor: Cursor): TensorEntry {
  const name = cursor.text();
  const axes = cursor.uint32();
  if (axes > MAX_AXES) throw new Error(`its entry for ${name} is damaged`);
  const shape = cursor.list(axes, () => cursor.uint64()).reverse();
  return { name, shape, type: cursor.uint32(), offset: cursor.uint64() };
}

function parseHeader(bytes: Uint8Array, label: string): GgufHeader {
  const cursor = new Cursor(bytes);
  if (cursor.text(4) !== "GGUF") {
    const isPointer = UTF8.decode(bytes.subarray(0, 64)).startsWith("version https://git-lfs");
    throw new Error(isPointer ? 'it is only a Git LFS pointer. Run "git lfs pull".' : "not a valid gguf file");
  }
  const version = cursor.uint32();
  if (version !== 2 && version !== 3) {
    const kind = version & 0xffff ? `of version ${version}` : "big-endian";
    throw new ModelError("unsupported", `${label} is ${kind}; chatc reads little-endian GGUF of versions 2 and 3`);
  }
  const [tensorCount, keyCount] = [cursor.uint64(), cursor.uint64()];
  const metadata = Object.fromEntries(cursor.list(keyCount, () => [cursor.text(), cursor.value(cursor.uint32())]));
  const tensors = cursor.list(tensorCount, () => readEntry(cursor));
  const alignment = Number(metadata["general.alignment"] ?? 32);
  if (!(alignment > 0)) throw new Error("its general.alignment is not a positive number");
  const start = Math.ceil(cursor.position / alignment) * alignment;
  return { metadata, tensors: tensors.map((tensor) => ({ ...tensor, offset: start + tensor.offset })) };
}

/** Nothing says how long a header is, so twice as much is read until it is whole. */
export async function readGgufHeader(files: Files, name: string, label: string): Promise<GgufHeader> {
  let bytes = new Uint8Array();
  for (let wanted = FIRST_READ; ; wanted *= 2) {
    const [start, more] = [bytes, await files.read(name, [bytes.length, wanted])];
    bytes = new Uint8Array(start.length + more.length);
    bytes.set(start);
    bytes.set(more, start.length);
    try {
      return parseHeader(bytes, label);
    } catch (cause) {
      if (cause instanceof ModelError) throw cause;
      if (cause instanceof NeedsMoreBytes && bytes.length === wanted) continue;
      const reason =
        cause instanceof NeedsMoreBytes ? "the file is cut short. Download it again." : (cause as Error).message;
      throw new ModelError("corrupt", `Cannot read ${label}: ${reason}`, { cause });
    }
  }
}
