// Python's `int(text, base)` and `float(text)`. Both give undefined where Python raises ValueError.
import { spend } from "../limits.ts";
import { float, type Integer, integer, spendBits } from "./numbers.ts";
import { MAX_DIGITS } from "./print.ts";
import { codePointAt, replaceEach } from "./text.ts";

/** Python reads the decimal digits of every script, which stand in runs of ten from zero. */
function normalized(text: string): string {
  spend(text.length);
  const ascii = replaceEach(text, /[^\P{Nd}0-9]/gu, (digit) => {
    spend(64);
    let code = codePointAt(digit, 0);
    let value = 0;
    while (/\p{Nd}/u.test(String.fromCodePoint(--code))) value++;
    return String(value % 10);
  });
  return ascii.includes("\ufeff") ? "" : ascii.replaceAll("\x85", " ").trim().toLowerCase();
}

export function parseIntegerText(text: string, base: number): Integer | undefined {
  let [, sign, digits] = /^([+-]?)(.*)$/s.exec(normalized(text)) as RegExpExecArray;
  const prefixed = { "0b": 2, "0o": 8, "0x": 16 }[digits.slice(0, 2)];
  const radix = base || prefixed || 10;
  if (radix === prefixed) digits = digits.slice(digits[2] === "_" ? 3 : 2);
  else if (base === 0 && digits[0] === "0" && /[^0_]/.test(digits)) return undefined;
  if (radix < 2 || radix > 36 || /^$|^_|_$|__|[^0-9a-z_]/.test(digits)) return undefined;
  digits = digits.replaceAll("_", "");
  if (digits.length > MAX_DIGITS && !Number.isInteger(Math.log2(radix))) return undefined;
  spendBits(digits.length * Math.floor(Math.log2(radix)));
  spend(digits.length * (8 + (digits.length >> 7)));
  let value = 0n;
  for (const digit of digits) {
    const worth = Number.parseInt(digit, radix);
    if (Number.isNaN(worth)) return undefined;
    value = value * BigInt(radix) + BigInt(worth);
  }
  return integer(sign === "-" ? -value : value);
}

export function parseFloatText(text: string): unknown {
  const spelled = normalized(text);
  if (/(?<!\d)_|_(?!\d)/.test(spelled)) return undefined;
  const digits = spelled.replaceAll("_", "");
  if (/^[+-]?nan$/.test(digits)) return Number.NaN;
  if (/^[+-]?inf(inity)?$/.test(digits)) return (digits[0] === "-" ? -1 : 1) * Number.POSITIVE_INFINITY;
  return /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/.test(digits) ? float(Number(digits)) : undefined;
}
