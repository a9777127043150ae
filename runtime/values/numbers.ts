// Python's int and float on JavaScript's number and bigint.
import { fail } from "../errors.ts";
import { exceeded, meter, spend } from "../limits.ts";
import { isFloat, isNumber, rejectPair } from "./kinds.ts";

export type Integer = number | bigint;

/** A whole float is boxed, or it would pass for an int. */
export function float(value: number): unknown {
  return Number.isSafeInteger(value) ? Object(value) : value;
}

export function bitLength(value: bigint): number {
  const digits = (value < 0n ? -value : value).toString(16);
  return value ? digits.length * 4 + 28 - Math.clz32(Number.parseInt(digits[0], 16)) : 0;
}

export function spendBits(bits: number): void {
  if (bits > meter.limits.integerBits) exceeded("integerBits");
  spend(16 + Math.ceil(bits / 8));
}

/** An int in its smallest form. */
export function integer(value: bigint): Integer {
  if (Number.isSafeInteger(Number(value))) return Number(value);
  spendBits(bitLength(value));
  return value;
}

export function toBigInt(value: unknown): bigint {
  if (typeof value === "bigint") spendBits(bitLength(value));
  return BigInt(value as Integer);
}

export function toDouble(value: unknown): number {
  const double = Number(value);
  return typeof value === "bigint" && !Number.isFinite(double) ? fail("The integer is too large for a float") : double;
}

/** Applies an operator as Python does: on floats if either side is one, else on exact integers. */
export function arithmetic(
  operator: string,
  left: unknown,
  right: unknown,
  onFloats: (a: number, b: number) => number,
  onIntegers: (a: bigint, b: bigint) => bigint,
): unknown {
  if (!isNumber(left) || !isNumber(right)) rejectPair(operator, left, right);
  spend(8);
  if (isFloat(left) || isFloat(right)) return float(onFloats(toDouble(left), toDouble(right)));
  return integer(onIntegers(toBigInt(left), toBigInt(right)));
}

/** `numerator / denominator`, both positive, rounded half to even. */
export function divideToEven(numerator: bigint, denominator: bigint): bigint {
  const quotient = numerator / denominator;
  const twice = (numerator % denominator) * 2n;
  return twice > denominator || (twice === denominator && quotient % 2n === 1n) ? quotient + 1n : quotient;
}

/** The exact value of `|value| * 10 ** places`, rounded half to even. `toFixed` rounds ties up and stops at 100 places. */
export function scaledDigits(value: number, places: number): bigint {
  const view = new DataView(new ArrayBuffer(8));
  view.setFloat64(0, Math.abs(value));
  const bits = view.getBigUint64(0);
  const biased = bits >> 52n;
  const mantissa = biased ? (bits & (2n ** 52n - 1n)) + 2n ** 52n : bits;
  const exponent = (biased || 1n) - 1075n;
  spendBits(Math.abs(places) * 4 + 1100);
  const scale = 10n ** BigInt(Math.abs(places));
  const numerator = (exponent > 0n ? mantissa << exponent : mantissa) * (places > 0 ? scale : 1n);
  return divideToEven(numerator, (exponent < 0n ? 1n << -exponent : 1n) * (places < 0 ? scale : 1n));
}

export function isNegative(value: number): boolean {
  return value < 0 || Object.is(value, -0);
}

/** Python's `int()` of a float. */
export function truncateFloat(value: number): Integer {
  return Number.isFinite(value) ? integer(BigInt(Math.trunc(value))) : fail(`Can't make an integer of ${value}`);
}
