import type { Bits } from "./quantize.ts";

export interface BlockLayout {
  bits: Bits;
  blockSize: number;
  hasOffsets: boolean;
  /** How many of the bits the codes use, around the middle of their range, if not all. */
  codeBits?: number;
}

/** Whole rows as MatMulNBits takes them. A weight is (its code − 2^(bits−1)) × its block's scale + its block's offset. */
export interface Blocks {
  codes: Uint8Array;
  scales: Float32Array;
  offsets?: Float32Array;
  /** Each 4-bit block's own code for zero, in place of 2^(bits−1). Two share a byte, and each row starts a new one. */
  zeroPoints?: Uint8Array;
}

/** Rows of a matrix that their file holds quantized. */
export interface QuantizedRows {
  layout: BlockLayout;
  rows: number;
  pieces: Iterable<Blocks>;
}

/** A tensor as float32, a few whole rows at a time. Nothing is read until the first piece is asked for. */
export interface Tensor extends Iterable<Float32Array> {
  /** The same values, all of them, for a graph to take without rounding. */
  quantized?: QuantizedRows[];
  /** Some of its rows, still quantized. */
  takeRows?(first: number, count: number): Tensor;
}

/** A model's weights under transformers' names, whatever file they come from. */
export interface TensorSource {
  has(name: string): boolean;
  read(name: string, shape: readonly number[]): Tensor;
}

export function* chain<Piece>(lists: Iterable<Piece>[]): Generator<Piece> {
  for (const list of lists) yield* list;
}

export function* mapPieces<From, To>(pieces: Iterable<From>, convert: (piece: From) => To): Generator<To> {
  for (const piece of pieces) yield convert(piece);
}

/** Tensors of one width, each under the one before. */
export function stack(tensors: Tensor[]): Tensor {
  const isQuantized = tensors.every(({ quantized }) => quantized);
  const quantized = isQuantized ? tensors.flatMap((tensor) => tensor.quantized ?? []) : undefined;
  return Object.assign(chain(tensors), { quantized });
}

/** Whether two tensors come in the same pieces. */
export function areEqual(one: Tensor, other: Tensor): boolean {
  const pieces = other[Symbol.iterator]();
  for (const piece of one) {
    const twin = pieces.next().value;
    if (piece.length !== twin?.length || piece.some((value, i) => !Object.is(value, twin[i]))) return false;
  }
  return Boolean(pieces.next().done);
}
