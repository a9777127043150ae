// Engines' own `**` is often one bit off (V8 makes 0.000009999999999999999 of 10 ** -5), where Python's C library
// nearly always gives the nearest float. So this works in fixed point, far past a float's precision, and rounds once.
import { spend } from "./limits.ts";

const BITS = 192n;
const ONE = /* @__PURE__ */ (() => 1n << BITS)();
const COST = 1000;

/** `value * 2 ** exponent` in steps that are each exact, since the factor alone may be out of range. */
function scaled(value: number, exponent: number): number {
  const half = Math.trunc(exponent / 2);
  const by = (product: number, shift: number): number =>
    shift < 0 ? product / Number(1n << BigInt(-shift)) : product * Number(1n << BigInt(shift));
  return by(by(value, half), exponent - half);
}

const toFixedPoint = (value: number): bigint => BigInt(Math.round(scaled(value, Number(BITS))));

/** The natural logarithm of a value near 1, by the series of artanh. */
function logarithm(value: bigint): bigint {
  const ratio = ((value - ONE) << BITS) / (value + ONE);
  const square = (ratio * ratio) >> BITS;
  let sum = 0n;
  for (let term = ratio, odd = 1n; term; term = (term * square) / ONE, odd += 2n) sum += term / odd;
  return 2n * sum;
}

function exponential(value: bigint): bigint {
  let sum = 0n;
  for (let term = ONE, count = 1n; term; term = (term * value) / (ONE * count++)) sum += term;
  return sum;
}

/** `base ** exponent` for a positive base, where the result is neither zero nor infinite. */
export function nearestPower(base: number, exponent: number): number {
  spend(COST);
  const logOfTwo = logarithm(2n * ONE);
  const octave = Math.round(Math.log2(base));
  const logOfBase = logarithm(toFixedPoint(scaled(base, -octave))) + BigInt(octave) * logOfTwo;
  const logOfResult = (logOfBase * toFixedPoint(exponent)) >> BITS;
  // Dropping the series' own error first lets a result exactly between two floats round to the even one.
  const mantissa = (exponential(logOfResult % logOfTwo) + (1n << 63n)) >> 64n;
  return scaled(scaled(Number(mantissa), 64 - Number(BITS)), Number(logOfResult / logOfTwo));
}
