import { fail } from "../errors.ts";
import { fixed } from "../format/digits.ts";
import { divide, multiply, negative, positive, power } from "../operators.ts";
import type { Table } from "../signature.ts";
import { truthy } from "../values/compare.ts";
import { asIndex, isFloat, isInteger, isNumber, isString, reject } from "../values/kinds.ts";
import {
  divideToEven,
  float,
  integer,
  isNegative,
  scaledDigits,
  toBigInt,
  toDouble,
  truncateFloat,
} from "../values/numbers.ts";
import { parseFloatText, parseIntegerText } from "../values/parse-number.ts";
import { readString, unwrapRich } from "../values/text.ts";

export function absolute(value: unknown): unknown {
  if (isFloat(value)) return float(Math.abs(Number(value)));
  return Number(positive(value)) < 0 ? negative(value) : positive(value);
}

export function toFloat(value: unknown, fallback: unknown): unknown {
  if (value === undefined) reject("Can't make a number of this", value);
  if (isString(value)) return parseFloatText(readString(value)) ?? fallback;
  return isNumber(value) ? float(toDouble(value)) : fallback;
}

export function toInteger(value: unknown, fallback: unknown, base: unknown): unknown {
  if (isNumber(value) && !isFloat(value)) return positive(value);
  const radix = isInteger(base) || typeof base === "boolean" ? Number(base) : -1;
  const exact = isString(value) ? parseIntegerText(readString(value), radix) : undefined;
  if (exact !== undefined) return exact;
  const double = Number(toFloat(value, Number.NaN));
  return Number.isNaN(double) || (isString(value) && !Number.isFinite(double)) ? fallback : truncateFloat(double);
}

function roundToEven(value: unknown, precision: unknown): unknown {
  if (!isNumber(value)) reject("Can't round this", value);
  const places = precision === null ? 0 : asIndex(precision);
  if (!isFloat(value)) {
    if (places >= 0) return positive(value);
    const unit = toBigInt(power(10, -places));
    return integer(divideToEven(toBigInt(absolute(value)), unit) * (Number(value) < 0 ? -unit : unit));
  }
  const double = Number(value);
  let rounded = double;
  if (Number.isFinite(double) && places < 340) {
    const kept = Math.max(places, -340);
    rounded = Number(`${isNegative(double) ? "-" : ""}${scaledDigits(double, kept)}e${-kept}`);
    if (!Number.isFinite(rounded)) fail("The rounded value is too large for a float");
  }
  return precision === null ? truncateFloat(rounded) : float(rounded);
}

export function round(value: unknown, precision: unknown, method: unknown): unknown {
  const how = unwrapRich(method);
  if (how === "common") return roundToEven(value, precision);
  if (how !== "ceil" && how !== "floor") fail("round's method must be common, ceil or floor");
  const scale = power(10, precision);
  const scaled = multiply(positive(value), scale);
  return divide(isFloat(scaled) ? truncateFloat(Math[how](Number(scaled))) : scaled, scale);
}

export function fileSizeFormat(value: unknown, binary: unknown): string {
  const bytes = Number(toFloat(value, null) ?? reject("Can't make a number of this", value));
  const base = truthy(binary) ? 1024 : 1000;
  if (bytes < base) return bytes === 1 ? "1 Byte" : `${truncateFloat(bytes)} Bytes`;
  const unitOf = (index: number): bigint => BigInt(base) ** BigInt(index + 2);
  let index = 0;
  while (index < 7 && !(bytes < unitOf(index))) index++;
  const size = (base * bytes) / Number(unitOf(index));
  const digits = Number.isFinite(size) ? fixed(size, 1) : Number.isNaN(size) ? "nan" : "inf";
  return `${digits} ${base === 1024 ? "KMGTPEZY"[index] + "i" : "kMGTPEZY"[index]}B`;
}

export const NUMBER_FILTERS: Table = {
  abs: { run: absolute },
  int: {
    run: toInteger,
    params: [
      ["default", 0],
      ["base", 10],
    ],
  },
  float: { run: toFloat, params: [["default", /* @__PURE__ */ Object(0)]] },
  round: {
    run: round,
    params: [
      ["precision", 0],
      ["method", "common"],
    ],
  },
  filesizeformat: { run: fileSizeFormat, params: [["binary", false]], returns: "string" },
};
