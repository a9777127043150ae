// The `is...` methods of strings.
import { spend } from "../limits.ts";
import type { Table } from "../signature.ts";
import type { Str } from "../values/kinds.ts";
import { readString, SPACE } from "../values/text.ts";

// JavaScript's patterns lack Unicode's Numeric_Type, so these list what it adds to the general categories.
const NOT_DIGIT =
  /[^\p{Nd}\u{b2}-\u{b3}\u{b9}\u{1369}-\u{1371}\u{19da}\u{2070}\u{2074}-\u{2079}\u{2080}-\u{2089}\u{2460}-\u{2468}\u{2474}-\u{247c}\u{2488}-\u{2490}\u{24ea}\u{24f5}-\u{24fd}\u{24ff}\u{2776}-\u{277e}\u{2780}-\u{2788}\u{278a}-\u{2792}\u{10a40}-\u{10a43}\u{10e60}-\u{10e68}\u{11052}-\u{1105a}\u{1f100}-\u{1f10a}]/u;
const NOT_NUMERIC =
  /[^\p{N}\u{3405}\u{3483}\u{382a}\u{3b4d}\u{4e00}\u{4e03}\u{4e07}\u{4e09}\u{4e5d}\u{4e8c}\u{4e94}\u{4e96}\u{4ebf}-\u{4ec0}\u{4edf}\u{4ee8}\u{4f0d}\u{4f70}\u{5104}\u{5146}\u{5169}\u{516b}\u{516d}\u{5341}\u{5343}-\u{5345}\u{534c}\u{53c1}-\u{53c4}\u{56db}\u{58f1}\u{58f9}\u{5e7a}\u{5efe}-\u{5eff}\u{5f0c}-\u{5f0e}\u{5f10}\u{62fe}\u{634c}\u{67d2}\u{6f06}\u{7396}\u{767e}\u{8086}\u{842c}\u{8cae}\u{8cb3}\u{8d30}\u{9621}\u{9646}\u{964c}\u{9678}\u{96f6}\u{f96b}\u{f973}\u{f978}\u{f9b2}\u{f9d1}\u{f9d3}\u{f9fd}\u{20001}\u{20064}\u{200e2}\u{20121}\u{2092a}\u{20983}\u{2098c}\u{2099c}\u{20aea}\u{20afd}\u{20b19}\u{22390}\u{22998}\u{23b1b}\u{2626d}\u{2f890}]/u;

function has(value: Str, pattern: RegExp): boolean {
  const text = readString(value);
  spend(text.length);
  return pattern.test(text);
}

const lacks = (value: Str, pattern: RegExp): boolean => readString(value) !== "" && !has(value, pattern);

export const isAlpha = (value: Str): boolean => lacks(value, /\P{L}/u);
export const isAlnum = (value: Str): boolean => lacks(value, /[^\p{L}\p{N}]/u);
export const isDecimal = (value: Str): boolean => lacks(value, /\P{Nd}/u);
export const isDigit = (value: Str): boolean => lacks(value, NOT_DIGIT);
export const isNumeric = (value: Str): boolean => lacks(value, NOT_NUMERIC);
export const isSpace = (value: Str): boolean => lacks(value, new RegExp(`[^${SPACE}]`));
export const isAscii = (value: Str): boolean => !has(value, /[^\0-\x7f]/);
export const isPrintable = (value: Str): boolean => !has(value, /\p{C}|[^\P{Z} ]/u);
export const isLower = (value: Str): boolean => has(value, /\p{Lowercase}/u) && !has(value, /[\p{Uppercase}\p{Lt}]/u);
export const isUpper = (value: Str): boolean => has(value, /\p{Uppercase}/u) && !has(value, /[\p{Lowercase}\p{Lt}]/u);

export function isIdentifier(value: Str): boolean {
  return has(value, /^[\p{XID_Start}_]/u) && !has(value, /\P{XID_Continue}|\u200c|\u200d/u);
}

export function isTitle(value: Str): boolean {
  return has(value, /\p{Cased}/u) && !has(value, /\p{Cased}[\p{Uppercase}\p{Lt}]|(?<!\p{Cased})\p{Lowercase}/u);
}

export const CLASSIFY_METHODS: Table = {
  isalpha: { run: isAlpha, returns: "boolean" },
  isalnum: { run: isAlnum, returns: "boolean" },
  isdecimal: { run: isDecimal, returns: "boolean" },
  isdigit: { run: isDigit, returns: "boolean" },
  isnumeric: { run: isNumeric, returns: "boolean" },
  isspace: { run: isSpace, returns: "boolean" },
  isascii: { run: isAscii, returns: "boolean" },
  isprintable: { run: isPrintable, returns: "boolean" },
  islower: { run: isLower, returns: "boolean" },
  isupper: { run: isUpper, returns: "boolean" },
  isidentifier: { run: isIdentifier, returns: "boolean" },
  istitle: { run: isTitle, returns: "boolean" },
};
