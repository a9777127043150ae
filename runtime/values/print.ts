// Python's str() and repr().
import { fail } from "../errors.ts";
import { descend, spend } from "../limits.ts";
import { dictPairs } from "./dict.ts";
import { isDict, isFloat, isString, isTuple, PyObject, RichText, reject, type Str, typeName } from "./kinds.ts";
import { codePointAt, glue, glueAll, readString, replaceEach, rewrite } from "./text.ts";

/** Python refuses to convert longer integers to or from decimal text. */
export const MAX_DIGITS = 4300;

export function str(value: unknown): Str {
  return typeof value === "string" ? value : strOfOther(value);
}

function strOfOther(value: unknown): Str {
  return value === undefined ? "" : value instanceof RichText ? value.withoutMarkup() : repr(value);
}

/** What a `filter` or `call` block gives, which Jinja prints without converting. */
export function blockOutput(value: unknown): Str {
  return isString(value) ? str(value) : reject("A block must give a string", value);
}

/** `str`, except that Markup stays Markup. */
export function softStr(value: unknown): Str {
  return isString(value) ? value : str(value);
}

export function reprFloat(value: number): string {
  if (!Number.isFinite(value)) return Number.isNaN(value) ? "nan" : value < 0 ? "-inf" : "inf";
  const size = Math.abs(value);
  if (size >= 1e16 || (size && size < 1e-4)) return value.toExponential().replace(/e([+-])(\d)$/, "e$10$2");
  return (Object.is(value, -0) ? "-" : "") + value + (Number.isInteger(value) ? ".0" : "");
}

export function reprInteger(value: number | bigint): string {
  const digits = String(value);
  if (typeof value === "number") return digits;
  spend(digits.length * 2);
  return digits.replace("-", "").length > MAX_DIGITS ? fail(`Can't print over ${MAX_DIGITS} digits`, "limit") : digits;
}

export function escapeCodePoint(character: string): string {
  const code = codePointAt(character, 0);
  const [letter, width] = code < 256 ? ["x", 2] : code < 65536 ? ["u", 4] : ["U", 8];
  return "\\" + letter + code.toString(16).padStart(width, "0");
}

const SHORT_ESCAPES: Record<string, string> = { "\n": "\\n", "\r": "\\r", "\t": "\\t", "\\": "\\\\" };

export function reprText(value: Str): Str {
  const text = readString(value);
  const quote = text.includes("'") && !text.includes('"') ? '"' : "'";
  const escapeOne = (found: string): string =>
    found === "'" ? (quote === found ? "\\'" : found) : (SHORT_ESCAPES[found] ?? escapeCodePoint(found));
  const escaped = rewrite(value, (part) => replaceEach(part, /[\\'\p{C}]|[^\P{Z} ]/gu, escapeOne), 2);
  return glue(glue(quote, escaped), quote);
}

export function repr(value: unknown, depth = 0): Str {
  if (value instanceof PyObject && value.repr) return value.repr(depth);
  if (isString(value)) return reprText(value);
  if (value == null) return value === null ? "None" : "Undefined";
  if (typeof value === "boolean") return value ? "True" : "False";
  spend(8);
  if (isFloat(value)) return reprFloat(Number(value));
  if (typeof value === "number" || typeof value === "bigint") return reprInteger(value);
  const inner = (item: unknown): Str => repr(item, descend(depth));
  const enclose = (open: string, parts: Str[], close: string): Str => glue(glue(open, glueAll(parts, ", ")), close);
  if (isTuple(value)) return enclose("(", value.map(inner), value.length === 1 ? ",)" : ")");
  if (Array.isArray(value)) return enclose("[", Array.from(value, inner), "]");
  if (!isDict(value)) return `<${typeName(value)}>`;
  return enclose(
    "{",
    dictPairs(value).map((pair) => glueAll(pair.map(inner), ": ")),
    "}",
  );
}
