// Python's `format(value, spec)`.
import { fail } from "../errors.ts";
import { spendText } from "../limits.ts";
import { padText } from "../methods/pad.ts";
import { isFloat, isNumber, isString, reject, type Str } from "../values/kinds.ts";
import { isNegative, toDouble } from "../values/numbers.ts";
import { reprFloat, str } from "../values/print.ts";
import { slice } from "../values/sequence.ts";
import { floatDigits } from "./digits.ts";
import { codePointText, integerDigits } from "./percent.ts";

const SPEC = /^(?:(.)?([<>=^]))?([-+ ])?(z)?(#)?(0)?(\d*)([,_])?(?:\.(\d+))?([a-zA-Z%])?$/su;

function grouped(digits: string, separator: string, size: number, width: number): string {
  const count = Math.max(digits.length, width - Math.floor((width - 1) / (size + 1)));
  spendText(count * 8);
  const padded = digits.padStart(count, "0");
  const groups: string[] = [];
  for (let end = count; end > 0; end -= size) groups.push(padded.slice(Math.max(end - size, 0), end));
  return groups.reverse().join(separator);
}

function floatBody(size: number, type: string, precision: number | undefined, alternate: boolean): string {
  if (type === "%") return floatDigits(size * 100, "f", precision ?? 6, alternate) + "%";
  if (type || precision !== undefined) return floatDigits(size, type === "n" ? "g" : type, precision ?? 6, alternate);
  return alternate ? reprFloat(size).replace(/^(\d)e/, "$1.e") : reprFloat(size);
}

export function formatValue(value: unknown, spec: string): Str {
  if (spec === "") return str(value);
  if (!isString(value) && !isNumber(value)) reject(`Can't apply the format "${spec}"`, value, -1);
  const invalid = (): never => fail(`The format "${spec}" doesn't suit this value`);
  const [
    ,
    givenFill,
    givenAlign,
    sign,
    noMinusZero,
    alternate,
    zero,
    givenWidth,
    separator,
    givenPrecision,
    type = "",
  ] = SPEC.exec(spec) ?? invalid();
  const fill = givenFill ?? (zero ? "0" : " ");
  const width = Number(givenWidth);
  const precision = givenPrecision === undefined ? undefined : Number(givenPrecision);
  spendText(width);
  if (isString(value)) {
    if (sign || noMinusZero || alternate || separator || givenAlign === "=" || (type && type !== "s")) invalid();
    return padText(slice(str(value), null, precision ?? null, null), width, fill, givenAlign ?? "<");
  }

  const asInteger = !isFloat(value) && /^[bcdnoxX]?$/.test(type);
  if (asInteger ? precision !== undefined || noMinusZero : !/^[eEfFgGn%]?$/.test(type)) invalid();
  if (separator && (/[cn]/.test(type) || (separator === "," && /[boxX]/.test(type)))) invalid();
  if (type === "c" && (sign || alternate)) invalid();
  let [body, prefix] = asInteger
    ? integerDigits(value, type)
    : [floatBody(Math.abs(toDouble(value)), type, precision, !!alternate), ""];
  if (type === "c") body = codePointText(value);
  const negative = asInteger ? Number(value) < 0 : isNegative(Number(value)) && !(noMinusZero && !/[1-9i]/i.test(body));
  const head = (negative ? "-" : sign && sign !== "-" ? sign : "") + (alternate ? prefix : "");
  const align = givenAlign ?? (zero ? "=" : ">");
  const whole = asInteger ? body : (/^\d*/.exec(body) as RegExpExecArray)[0];
  if (separator && whole) {
    const rest = body.slice(whole.length);
    const zeroWidth = align === "=" && fill === "0" ? width - head.length - rest.length : 0;
    body = grouped(whole, separator, prefix ? 4 : 3, zeroWidth) + rest;
  }
  return align === "="
    ? head + padText(body, width - head.length, fill, ">")
    : padText(head + body, width, fill, align);
}
