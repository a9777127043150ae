// Bulk conversions for 16-bit floats, which Node 20 has no array type for.

const SMALLEST_NORMAL = 2 ** -14;
const SUBNORMAL_STEP = 2 ** -24;
const INFINITY = 0x7c00;
const NAN = 0x7e00;

export function halfToNumber(bits: number): number {
  const sign = bits & 0x8000 ? -1 : 1;
  const exponent = (bits >> 10) & 31;
  const fraction = bits & 1023;
  if (exponent === 0) return sign * fraction * SUBNORMAL_STEP;
  if (exponent === 31) return fraction ? Number.NaN : sign * Number.POSITIVE_INFINITY;
  return sign * (1024 + fraction) * 2 ** (exponent - 25);
}

let everyHalf: Float32Array | undefined;

export function fromFloat16(halves: Uint16Array): Float32Array {
  everyHalf ??= Float32Array.from({ length: 65536 }, (_, bits) => halfToNumber(bits));
  const values = new Float32Array(halves.length);
  for (let i = 0; i < halves.length; i++) values[i] = everyHalf[halves[i]];
  return values;
}

export function fromBfloat16(halves: Uint16Array): Float32Array {
  const bits = new Uint32Array(halves.length);
  for (let i = 0; i < halves.length; i++) bits[i] = halves[i] << 16;
  return new Float32Array(bits.buffer);
}

/** Rounds to the nearest float16, with ties to even. */
export function toFloat16(values: Float32Array): Uint16Array {
  const bits = new Uint32Array(values.buffer, values.byteOffset, values.length);
  const halves = new Uint16Array(values.length);
  for (let i = 0; i < values.length; i++) {
    const size = Math.abs(values[i]);
    let half = NAN;
    if (size >= SMALLEST_NORMAL) {
      const rebiased = (bits[i] & 0x7fffffff) - ((127 - 15) << 23);
      half = Math.min((rebiased + 0xfff + ((rebiased >> 13) & 1)) >> 13, INFINITY);
    } else if (size < SMALLEST_NORMAL) {
      // A float32 near 0.5 has a subnormal float16's spacing, so the addition does the rounding.
      half = (Math.fround(size + 0.5) - 0.5) / SUBNORMAL_STEP;
    }
    halves[i] = ((bits[i] >>> 16) & 0x8000) | half;
  }
  return halves;
}
