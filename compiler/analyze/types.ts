/** What a value might be, as a set of bits. The fewer are set, the more checks can go. */
export type Type = number;

export const STRING = 1;
/** An integer so small that adding a literal to it is exact. */
export const INDEX = 2;
/** Any other integer that is a JavaScript number. */
export const INTEGER = 4;
export const BOOLEAN = 8;
export const LIST = 16;
export const NONE = 32;
export const UNDEFINED = 64;
export const OTHER = 128;
/** Is, or holds at any depth, Markup or traced text. */
export const RICH = 256;
/** Is, or holds at any depth, a generator. */
export const STREAM = 512;

export const WHOLE_NUMBER = INDEX | INTEGER;
/** Whatever a request can hold. */
export const DATA = STRING | WHOLE_NUMBER | BOOLEAN | LIST | NONE | UNDEFINED | OTHER;
/** The kinds that are true and false in JavaScript just as in Python. */
export const NATIVE_TRUTH = STRING | WHOLE_NUMBER | BOOLEAN | NONE | UNDEFINED;

export function hasType(value: { type: Type }, type: Type): boolean {
  return (value.type & ~type) === 0;
}

/** The bits that pass from values to whatever is made of them, or taken out of them. */
export function inherited(values: { type: Type }[]): Type {
  return values.reduce((type, value) => type | value.type, 0) & (RICH | STREAM);
}

export function typeOfLiteral(value: unknown): Type {
  if (typeof value === "number")
    return Number.isSafeInteger(value) ? (Math.abs(value) < 2 ** 20 ? INDEX : INTEGER) : OTHER;
  if (value == null) return value === null ? NONE : UNDEFINED;
  return typeof value === "string" ? STRING : typeof value === "boolean" ? BOOLEAN : OTHER;
}
