import type { IToken } from "chevrotain";
import { escapeCodePoint, MAX_DIGITS } from "../../runtime/values/print.ts";
import { refuse } from "../refusal.ts";
import type { ExpressionShape } from "./ast.ts";
import { normalizeNewlines } from "./whitespace.ts";

const SHORT_ESCAPES = new Map(Object.entries({ a: "\x07", b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", v: "\v" }));
const ESCAPE = /\\(?:([0-7]{1,3})|(x[\da-fA-F]{2}|u[\da-fA-F]{4}|U[\da-fA-F]{8})|(.))/gsu;

/** Jinja decodes a string with Python's `unicode-escape`, after writing its non-ASCII characters as escapes. */
export function stringValue({ image, startOffset }: IToken): string {
  const decode = (whole: string, octal?: string, hex?: string, other = ""): string => {
    const code = octal ? Number.parseInt(octal, 8) : hex ? Number.parseInt(hex.slice(1), 16) : undefined;
    if (code !== undefined && code <= 0x10ffff) return String.fromCodePoint(code);
    if (other === "N")
      refuse("chatc leaves out \\N{name} escapes; write the character or \\u and its number", startOffset);
    if (hex || "xuU".includes(other)) refuse(`This string has a broken escape: ${whole}`, startOffset);
    if (other > "\x7f") return escapeCodePoint(other);
    return other === "\n" ? "" : "\\'\"".includes(other) ? other : (SHORT_ESCAPES.get(other) ?? whole);
  };
  return normalizeNewlines(image.slice(1, -1)).replace(ESCAPE, decode);
}

export function integerValue({ image, startOffset }: IToken): number | bigint {
  const digits = image.replaceAll("_", "");
  if (digits.length > MAX_DIGITS) refuse(`An integer can't have more than ${MAX_DIGITS} digits`, startOffset, "limit");
  return Number.isSafeInteger(Number(digits)) ? Number(digits) : BigInt(digits);
}

const CONSTANTS = new Map(
  Object.entries({ true: true, True: true, false: false, False: false, none: null, None: null }),
);

export function nameOrConstant(name: string): ExpressionShape {
  const value = CONSTANTS.get(name);
  return value === undefined ? { kind: "name", name } : { kind: "constant", value };
}
