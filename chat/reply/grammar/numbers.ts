// Numbers between two bounds, digit by digit.

import { badRequest } from "../../../runtime/chat/request.ts";
import { commonStep } from "../../schema/decimal.ts";
import type { Range } from "../../schema/variant.ts";
import { EMPTY, type Expression, either, exactly, optional, repeated, sequence } from "./ebnf.ts";

/** Digits are bounded, as whitespace is, so that a weak model still ends. */
const WHOLE_DIGITS = 20;
const DECIMALS = 20;
const MOST_MULTIPLES = 1000;
const DIGIT = "[0-9]";
const SCALE = 10n ** BigInt(DECIMALS);
const LARGEST = 10n ** BigInt(WHOLE_DIGITS) - 1n;

const INTEGER = `"-"? ("0" | [1-9] [0-9]{0,${WHOLE_DIGITS - 1}})`;
const NUMBER = `${INTEGER} ("." [0-9]{1,${DECIMALS}})? ([eE] [+-]? [0-9]{1,2})?`;

/** Digits between two strings of one length. A fraction may stop where the rest can be zeros. */
function digitsBetween(low: string, high: string, isFraction: boolean, least = 0): Expression {
  const mayStop = isFraction && /^0*$/.test(low);
  if (/^0*$/.test(low) && /^9*$/.test(high)) return repeated(DIGIT, mayStop ? least : low.length, low.length);
  if (mayStop && /^0*$/.test(high)) return repeated("[0]", least, low.length);
  const [zeros, nines] = ["0", "9"].map((digit) => digit.repeat(low.length - 1));
  const branch = (from: number, to: number, lowRest: string, highRest: string): Expression =>
    from > to ? undefined : sequence(`[${from}-${to}]`, digitsBetween(lowRest, highRest, isFraction));
  const [first, last, lowRest, highRest] = [Number(low[0]), Number(high[0]), low.slice(1), high.slice(1)];
  const [lowEdge, highEdge] = [Number(lowRest !== zeros), Number(highRest !== nines)];
  const branches =
    first === last
      ? [branch(first, last, lowRest, highRest)]
      : [
          lowEdge ? branch(first, first, lowRest, nines) : undefined,
          branch(first + lowEdge, last - highEdge, zeros, nines),
          highEdge ? branch(last, last, zeros, highRest) : undefined,
        ];
  return either(mayStop && !least ? EMPTY : undefined, ...branches);
}

function naturals(low: bigint, high: bigint): Expression {
  if (low > high) return undefined;
  const [from, to] = [`${low}`, `${high}`];
  if (from.length === to.length) return digitsBetween(from, to, false);
  return either(
    digitsBetween(from, "9".repeat(from.length), false),
    sequence("[1-9]", repeated(DIGIT, from.length, to.length - 2)),
    digitsBetween("1".padEnd(to.length, "0"), to, false),
  );
}

const decimalsOf = (fraction: bigint): string => `${fraction}`.padStart(DECIMALS, "0");
const isPowerOfTen = (step: bigint): boolean => /^10*$/.test(`${step}`);

/** The multiples of a step between two bounds that are multiples too. All three are times `SCALE`. */
const multiples = (low: bigint, high: bigint, step: bigint): bigint[] =>
  Array.from({ length: Number((high - low) / step) + 1 }, (_, place) => low + BigInt(place) * step);

/** The digits after the point, with some zeros at the end or none. */
function fractionDigits(fraction: bigint): Expression {
  const digits = decimalsOf(fraction).replace(/(?<=.)0+$/, "");
  return sequence(exactly(digits), optional('"0"'));
}

/** Both bounds are multiples of the step, which divides 1. All three are times `SCALE`. */
function decimals(low: bigint, high: bigint, step = 1n): Expression {
  if (low > high) return undefined;
  const withFraction = (first: bigint, last: bigint, from: bigint, to: bigint): Expression => {
    const [least, most] = [from, to].map((fraction) => decimalsOf(fraction).slice(0, DECIMALS + 1 - `${step}`.length));
    const isByDigit = isPowerOfTen(step) && step < SCALE;
    const digits = isByDigit
      ? digitsBetween(least, most, true, 1)
      : either(...multiples(from, to, step).map(fractionDigits));
    const fraction = sequence('"."', digits);
    return sequence(naturals(first, last), from ? fraction : optional(fraction));
  };
  const [first, last] = [low / SCALE, high / SCALE];
  if (first === last) return withFraction(first, last, low % SCALE, high % SCALE);
  return either(
    withFraction(first, first, low % SCALE, SCALE - step),
    withFraction(first + 1n, last - 1n, 0n, SCALE - step),
    withFraction(last, last, 0n, high % SCALE),
  );
}

function signed(low: bigint, high: bigint, unsigned: (low: bigint, high: bigint) => Expression): Expression {
  return either(unsigned(low < 0n ? 0n : low, high), sequence(exactly("-"), unsigned(high < 0n ? -high : 1n, -low)));
}

/** The shortest decimal that is this number, times `SCALE`. */
function scaled(bound: number): bigint {
  if (Math.abs(bound) >= Number(LARGEST)) return BigInt(Math.sign(bound)) * LARGEST * SCALE;
  const digits = { useGrouping: false, minimumFractionDigits: DECIMALS, maximumFractionDigits: DECIMALS };
  return BigInt(bound.toLocaleString("en-US", digits).replace(".", ""));
}

function checkWritable([low, high]: Range): void {
  if (Math.max(low, -high) >= Number(LARGEST))
    badRequest(`A schema asks for a number of more than ${WHOLE_DIGITS} digits`);
}

/** Both bounds are included, and may be infinite. */
export function numbersBetween([low, high]: Range, isInteger: boolean): Expression {
  if (low === -Infinity && high === Infinity) return isInteger ? INTEGER : NUMBER;
  checkWritable([low, high]);
  if (isInteger) return signed(scaled(Math.ceil(low)) / SCALE, scaled(Math.floor(high)) / SCALE, naturals);
  return signed(scaled(low), scaled(high), decimals);
}

/** The multiples of all the steps. Undefined if they are too many to list, and don't repeat with each whole number. */
export function multiplesBetween(
  range: Range,
  steps: readonly number[],
  isInteger: boolean,
): { expression: Expression } | undefined {
  checkWritable(range);
  const step = commonStep([...steps, ...(isInteger ? [1] : [])], DECIMALS);
  if (isInteger && step === SCALE) return { expression: numbersBetween(range, true) };
  const [low, high] = range.map(scaled);
  const repeats = SCALE % step === 0n && (isPowerOfTen(step) || SCALE / step <= MOST_MULTIPLES);
  if (!repeats && (high - low) / step >= MOST_MULTIPLES) return undefined;
  const written = (value: bigint): Expression => {
    const fraction = isInteger ? undefined : sequence('"."', fractionDigits(value % SCALE));
    return sequence(exactly(`${value / SCALE}`), value % SCALE ? fraction : optional(fraction));
  };
  const unsigned = (from: bigint, to: bigint): Expression => {
    const [first, last] = [((from + step - 1n) / step) * step, (to / step) * step];
    if (to < 0n || first > last) return undefined;
    return repeats ? decimals(first, last, step) : either(...multiples(first, last, step).map(written));
  };
  return { expression: signed(low, high, unsigned) };
}
