// Floats as digits, shared by `%` and `format`.
import { spendText } from "../limits.ts";
import { scaledDigits } from "../values/numbers.ts";

function withPoint(digits: string, places: number, keepPoint: boolean): string {
  const whole = digits.slice(0, digits.length - places);
  return places || keepPoint ? `${whole}.${digits.slice(whole.length)}` : whole;
}

export function fixed(size: number, places: number, keepPoint = false): string {
  spendText(places);
  // No float has a digit other than zero past 1,074 places.
  const exact = Math.min(places, 1100);
  const digits = String(scaledDigits(size, exact)).padStart(exact + 1, "0") + "0".repeat(places - exact);
  return withPoint(digits, places, keepPoint);
}

function significant(size: number, count: number): [digits: string, exponent: number] {
  spendText(count);
  if (size === 0) return ["0".repeat(count), 0];
  const exact = Math.min(count, 800);
  let exponent = Number(size.toExponential(30).split("e")[1]);
  const digits = String(scaledDigits(size, exact - 1 - exponent));
  if (digits.length > exact) exponent++;
  return [digits.slice(0, exact).padEnd(count, "0"), exponent];
}

function scientific(size: number, places: number, keepPoint: boolean): string {
  const [digits, exponent] = significant(size, places + 1);
  return `${withPoint(digits, places, keepPoint)}e${exponent < 0 ? "-" : "+"}${String(Math.abs(exponent)).padStart(2, "0")}`;
}

function withoutTrailingZeros(text: string): string {
  const [mantissa, exponent] = text.split("e");
  if (!mantissa.includes(".")) return text;
  let end = mantissa.length;
  while (mantissa[end - 1] === "0") end--;
  return mantissa.slice(0, mantissa[end - 1] === "." ? end - 1 : end) + (exponent ? `e${exponent}` : "");
}

/** The digits of a float without its sign. `type` is one of `eEfFgG`, or empty for `format`'s default. */
export function floatDigits(size: number, type: string, precision: number, alternate: boolean): string {
  if (type !== type.toLowerCase()) return floatDigits(size, type.toLowerCase(), precision, alternate).toUpperCase();
  if (!Number.isFinite(size)) return Number.isNaN(size) ? "nan" : "inf";
  if (type === "f") return fixed(size, precision, alternate);
  if (type === "e") return scientific(size, precision, alternate);
  const count = precision || 1;
  const [, exponent] = significant(size, count);
  const small = exponent >= -4 && exponent < (type ? count : count - 1);
  const full = small ? fixed(size, count - 1 - exponent, alternate) : scientific(size, count - 1, alternate);
  const text = alternate ? full : withoutTrailingZeros(full);
  return type || /[.e]/.test(text) ? text : `${text}.0`;
}
