import { fail } from "./errors.ts";
import { nearestPower } from "./float-power.ts";
import { percentFormat } from "./format/percent.ts";
import { spendItems, spendText } from "./limits.ts";
import { asIndex, isFloat, isNumber, isString, isTuple, reject, rejectPair, type Str, tuple } from "./values/kinds.ts";
import { arithmetic, bitLength, float, integer, isNegative, spendBits, toBigInt, toDouble } from "./values/numbers.ts";
import { cut, glue, rawText } from "./values/text.ts";

const isSafe = (value: unknown): value is number => Number.isSafeInteger(value);
const sum = <T extends number | bigint>(a: T, b: T): T => ((a as number) + (b as number)) as T;
const difference = <T extends number | bigint>(a: T, b: T): T => (a - b) as T;
const product = <T extends number | bigint>(a: T, b: T): T => (a * b) as T;

export function add(left: unknown, right: unknown): unknown {
  if (isString(left) && isString(right)) return glue(left, right);
  if (isSafe(left) && isSafe(right) && isSafe(left + right)) return left + right;
  if (Array.isArray(left) && Array.isArray(right) && isTuple(left) === isTuple(right)) {
    spendItems(left.length + right.length);
    return isTuple(left) ? tuple(left.concat(right)) : left.concat(right);
  }
  return arithmetic("+", left, right, sum, sum);
}

/** The other operand of `+` beside a string, in a template that makes no rich text. */
export function addend(value: unknown): string {
  return typeof value === "string" ? value : rejectAddend(value);
}

function rejectAddend(value: unknown): never {
  return reject("Can't add this to a string", value);
}

export function subtract(left: unknown, right: unknown): unknown {
  if (isSafe(left) && isSafe(right) && isSafe(left - right)) return left - right;
  return arithmetic("-", left, right, difference, difference);
}

export function repeatText(value: Str, times: number): Str {
  spendText(rawText(value).length * Math.max(times, 0));
  let result = cut(value, 0, 0);
  let doubled = value;
  for (let left = rawText(value) ? times : 0; left > 0; left = Math.floor(left / 2)) {
    if (left % 2) result = glue(result, doubled);
    if (left > 1) doubled = glue(doubled, doubled);
  }
  return result;
}

function repeat(value: Str | unknown[], count: unknown, operand: number): unknown {
  const times = asIndex(count, operand);
  if (Math.abs(times) >= 2 ** 63) fail("The count of a repetition is too large", "limit");
  if (isString(value)) return repeatText(value, times);
  const total = value.length * Math.max(times, 0);
  spendItems(total, 2);
  const items: unknown[] = [];
  for (let index = 0; index < total; index++) items.push(value[index % value.length]);
  return isTuple(value) ? tuple(items) : items;
}

export function multiply(left: unknown, right: unknown): unknown {
  if (isSafe(left) && isSafe(right) && isSafe(left * right)) return left * right + 0;
  if (isString(left) || Array.isArray(left)) return repeat(left, right, 1);
  if (isString(right) || Array.isArray(right)) return repeat(right, left, 0);
  return arithmetic("*", left, right, product, product);
}

function nonZero<T extends number | bigint>(divisor: T): T {
  return Number(divisor) === 0 ? fail("Division by zero") : divisor;
}

export function divide(left: unknown, right: unknown): unknown {
  if (!isNumber(left) || !isNumber(right)) rejectPair("/", left, right);
  if (isFloat(left) || isFloat(right) || (typeof left !== "bigint" && typeof right !== "bigint")) {
    return float(toDouble(left) / nonZero(toDouble(right)));
  }
  // Big integers divide exactly and round once: 64 bits of quotient, and a last one that says "inexact".
  const [a, b] = [toBigInt(left), nonZero(toBigInt(right))].map((value) => (value < 0n ? -value : value));
  const shift = 64 + bitLength(b) - bitLength(a);
  const [scaledA, scaledB] = shift > 0 ? [a << BigInt(shift), b] : [a, b << BigInt(-shift)];
  const size = Number((scaledA / scaledB) | (scaledA % scaledB ? 1n : 0n)) * 2 ** -64 * 2 ** (64 - shift);
  if (size === Number.POSITIVE_INFINITY) fail("The quotient is too large for a float");
  return float(Number(left) < 0 !== Number(right) < 0 ? -size : size);
}

function floatModulo(a: number, b: number): number {
  const rest = a % nonZero(b);
  return rest === 0 ? (b < 0 ? -0 : 0) : rest < 0 !== b < 0 ? rest + b : rest;
}

function integerModulo(a: bigint, b: bigint): bigint {
  return ((a % nonZero(b)) + b) % b;
}

function floatFloorDivide(a: number, b: number): number {
  const rest = a % nonZero(b);
  const quotient = (a - rest) / b - (rest !== 0 && rest < 0 !== b < 0 ? 1 : 0);
  if (quotient === 0) return isNegative(a / b) ? -0 : 0;
  const floor = Math.floor(quotient);
  return quotient - floor > 0.5 ? floor + 1 : floor;
}

export function floorDivide(left: unknown, right: unknown): unknown {
  return arithmetic("//", left, right, floatFloorDivide, (a, b) => (a - integerModulo(a, b)) / b);
}

/** `%` where the left side is known not to be a string, which keeps string formatting out of a module. */
export function remainder(left: unknown, right: unknown): unknown {
  if (isSafe(left) && isSafe(right) && left >= 0 && right > 0) return left % right;
  return arithmetic("%", left, right, floatModulo, integerModulo);
}

export function modulo(left: unknown, right: unknown): unknown {
  return isString(left) ? percentFormat(left, right) : remainder(left, right);
}

function floatPower(base: number, exponent: number): number {
  if (base === 1 || (base === -1 && Math.abs(exponent) === Number.POSITIVE_INFINITY)) return 1;
  const finite = Number.isFinite(base) && Number.isFinite(exponent);
  if (finite && base === 0 && exponent < 0) fail("Zero has no negative power");
  if (finite && base < 0 && !Number.isInteger(exponent)) fail("Complex numbers are not supported");
  const result = base ** exponent;
  if (!finite || result === 0 || base === 0 || base === -1) return result;
  if (!Number.isFinite(result)) fail("The power is too large for a float");
  return Math.sign(result) * nearestPower(Math.abs(base), exponent);
}

function integerPower(base: bigint, exponent: bigint): bigint {
  if (bitLength(base) < 2) return exponent ? base ** (2n - (exponent % 2n)) : 1n;
  spendBits((bitLength(base) - 1) * Number(exponent));
  return base ** exponent;
}

export function power(left: unknown, right: unknown): unknown {
  const exponent = isNumber(right) && Number(right) < 0 ? float(toDouble(right)) : right;
  return arithmetic("**", left, exponent, floatPower, integerPower);
}

export function positive(value: unknown): unknown {
  if (!isNumber(value)) reject("A sign needs a number", value);
  return typeof value === "boolean" ? Number(value) : value;
}

export function negative(value: unknown): unknown {
  if (isSafe(value)) return 0 - value;
  return isFloat(value) ? float(-Number(value)) : integer(-toBigInt(positive(value)));
}
