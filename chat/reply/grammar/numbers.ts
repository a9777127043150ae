// Numbers between two bounds, digit by digit.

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

/** Both bounds are times `SCALE`. */
function decimals(low: bigint, high: bigint): Expression {
  if (low > high) return undefined;
  const withFraction = (first: bigint, last: bigint, from: bigint, to: bigint): Expression => {
    const [least, most] = [from, to].map((fraction) => `${fraction}`.padStart(DECIMALS, "0"));
    const fraction = sequence('"."', digitsBetween(least, most, true, 1));
    return sequence(naturals(first, last), from ? fraction : optional(fraction));
  };
  const [first, last] = [low / SCALE, high / SCALE];
  if (first === last) return withFraction(first, last, low % SCALE, high % SCALE);
  return either(
    withFraction(first, first, low % SCALE, SCALE - 1n),
    withFraction(first + 1n, last - 1n, 0n, SCALE - 1n),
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

/** Both bounds are included, and may be infinite. */
export function numbersBetween([low, high]: Range, isInteger: boolean): Expression {
  if (low === -Infinity && high === Infinity) return isInteger ? INTEGER : NUMBER;
  if (isInteger) return signed(scaled(Math.ceil(low)) / SCALE, scaled(Math.floor(high)) / SCALE, naturals);
  return signed(scaled(low), scaled(high), decimals);
}

/** Each multiple of all the steps, as validators divide. Undefined if there are too many to list. */
export function multiplesBetween([low, high]: Range, steps: readonly number[]): string[] | undefined {
  const step = Math.max(...steps);
  const [first, last] = [Math.ceil(low / step), Math.floor(high / step)];
  if (!(last - first < MOST_MULTIPLES)) return undefined;
  return Array.from({ length: last - first + 1 }, (_, place) => Number(((first + place) * step).toPrecision(15)))
    .filter((value) => low <= value && value <= high && steps.every((one) => Number.isInteger(value / one)))
    .map((value) => exactly(`${value}`));
}
