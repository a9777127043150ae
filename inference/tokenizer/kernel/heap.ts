// How the kernel reaches its memory when it runs as JavaScript. The build gives WebAssembly's instructions these names.

/** A 32-bit integer, which is the kernel's only kind of number. */
export type Int = number;

let bytes = new Uint8Array(0);
let units = new Uint16Array(0);
let numbers = new Int32Array(0);
let view = new DataView(bytes.buffer);

export function useHeap(buffer: ArrayBuffer): void {
  bytes = new Uint8Array(buffer);
  units = new Uint16Array(buffer);
  numbers = new Int32Array(buffer);
  view = new DataView(buffer);
}

export const byteAt = (at: Int): Int => bytes[at];
export const unitAt = (at: Int): Int => units[at >> 1];
export const intAt = (at: Int): Int => numbers[at >> 2];
/** For an address that need not be a multiple of four. */
export const fourBytesAt = (at: Int): Int => view.getInt32(at, true);

export function setByte(at: Int, value: Int): void {
  bytes[at] = value;
}

export function setUnit(at: Int, value: Int): void {
  units[at >> 1] = value;
}

export function setInt(at: Int, value: Int): void {
  numbers[at >> 2] = value;
}

export function copyBytes(to: Int, from: Int, size: Int): void {
  bytes.copyWithin(to, from, from + size);
}

export function zeroBytes(at: Int, size: Int): void {
  bytes.fill(0, at, at + size);
}

export const lesser = Math.min;
export const multiply = Math.imul;
export const leadingZeros = Math.clz32;
