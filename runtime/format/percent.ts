// Python's `%` on strings.
import { fail } from "../errors.ts";
import { spend, spendText } from "../limits.ts";
import { padText } from "../methods/pad.ts";
import { dictGet, dictHas } from "../values/dict.ts";
import { asIndex, isDict, isFloat, isNumber, isString, isTuple, reject, type Str, typeName } from "../values/kinds.ts";
import { escapeHtml, Markup } from "../values/markup.ts";
import { isNegative, toBigInt, toDouble, truncateFloat } from "../values/numbers.ts";
import { parseFloatText, parseIntegerText } from "../values/parse-number.ts";
import { escapeCodePoint, repr, reprInteger, str } from "../values/print.ts";
import { length, slice } from "../values/sequence.ts";
import { cut, glueAll, readString, rewrite, withoutMarkup } from "../values/text.ts";
import { floatDigits } from "./digits.ts";

const DIRECTIVE = /%(?:\(((?:[^()]|\([^()]*\))*)\))?([-+ #0]*)(\*|\d*)(?:\.(\*|\d*))?[hlL]?(.?)/gs;

export function ascii(value: unknown): Str {
  return rewrite(repr(value), (text) => text.replace(/[^\0-\x7f]/gu, escapeCodePoint), 32);
}

export function codePointText(value: unknown): string {
  const code = asIndex(value);
  return code >= 0 && code <= 0x10ffff ? String.fromCodePoint(code) : fail(`No character has the code ${code}`);
}

/** The digits of an int without its sign, and the prefix that `#` asks for. */
export function integerDigits(value: unknown, type: string): [digits: string, prefix: string] {
  const whole = toBigInt(value);
  const size = whole < 0n ? -whole : whole;
  const radix = { b: 2, o: 8, x: 16, X: 16 }[type];
  if (!radix) return [reprInteger(size), ""];
  return [type === "X" ? size.toString(16).toUpperCase() : size.toString(radix), "0" + type];
}

function formatNumber(value: unknown, type: string, flags: string, width: number, precision: number): string {
  if (!isNumber(value) || (isFloat(value) && "oxX".includes(type))) reject(`%${type} can't format this`, value, 1);
  let negative: boolean;
  let prefix = "";
  let digits: string;
  if ("diuoxX".includes(type)) {
    const whole = isFloat(value) ? truncateFloat(Number(value)) : value;
    negative = Number(whole) < 0;
    [digits, prefix] = integerDigits(whole, type);
    digits = digits.padStart(precision, "0");
  } else {
    const double = toDouble(value);
    negative = isNegative(double);
    digits = floatDigits(Math.abs(double), type, precision < 0 ? 6 : precision, flags.includes("#"));
  }
  const sign = negative ? "-" : flags.includes("+") ? "+" : flags.includes(" ") ? " " : "";
  const head = sign + (flags.includes("#") ? prefix : "");
  return head + (flags.includes("0") && !flags.includes("-") ? digits.padStart(width - head.length, "0") : digits);
}

/** Markup hands `%` a wrapper that escapes text, and that converts to a number as `int()` and `float()` do. */
function unwrapped(value: unknown, type: string): unknown {
  if ("oxXc".includes(type)) fail(`Markup can't format %${type}`);
  if (!isString(value)) return value;
  return ("diu".includes(type) ? parseIntegerText(readString(value), 10) : parseFloatText(readString(value))) ?? value;
}

function convert(value: unknown, type: string, escaping: boolean): Str {
  const text = type === "s" ? str(value) : type === "r" ? repr(value) : ascii(value);
  return escaping ? withoutMarkup(escapeHtml(type === "s" ? value : text)) : text;
}

export function percentFormat(format: Str, values: unknown): Str {
  const escaping = format instanceof Markup;
  const source = withoutMarkup(format);
  const waiting = isTuple(values) ? values.toReversed() : [values];
  const next = (): unknown => (waiting.length ? waiting.pop() : fail("Too few values for the format"));
  const parts: Str[] = [];
  let end = 0;
  spend(waiting.length);
  for (const match of readString(source).matchAll(DIRECTIVE)) {
    const [whole, key, givenFlags, givenWidth, givenPrecision, type] = match;
    spend(48);
    parts.push(cut(source, end, match.index + (whole === "%%" ? 1 : 0)));
    end = match.index + whole.length;
    if (whole === "%%") continue;
    if (key !== undefined) {
      if (!isDict(values)) reject("A format with names needs a dict", values, 1);
      waiting[0] = dictHas(values, key) ? dictGet(values, key) : fail(`The format's dict has no "${key}"`);
    }
    const star = (given: string): number =>
      given !== "*" ? Number(given) : escaping ? fail("Markup can't format a * width") : asIndex(next());
    const signedWidth = star(givenWidth);
    const precision = givenPrecision === undefined ? -1 : Math.max(star(givenPrecision), 0);
    const flags = givenFlags + (signedWidth < 0 ? "-" : "");
    const width = Math.abs(signedWidth);
    if (!type || !"sradiuoxXeEfFgGc".includes(type)) fail(`The format has an unknown directive: ${whole}`);
    let piece: Str;
    if ("sra".includes(type)) {
      piece = slice(convert(next(), type, escaping), null, precision < 0 ? null : precision, null);
    } else {
      const value = escaping ? unwrapped(next(), type) : next();
      spendText(width + Math.max(precision, 0));
      if (type !== "c") piece = formatNumber(value, type, flags, width, precision);
      else piece = isString(value) && length(value) === 1 ? withoutMarkup(value) : codePointText(value);
    }
    parts.push(padText(piece, width, " ", flags.includes("-") ? "<" : ">"));
  }
  // Python lets anything that can be subscripted go unused, in case it is a mapping.
  const mayGoUnused = ["dict", "list", "undefined", "range"].includes(typeName(values));
  if (waiting.length && !mayGoUnused) fail("Too many values for the format");
  const result = glueAll([...parts, cut(source, end)]);
  return escaping ? new Markup(result) : result;
}
