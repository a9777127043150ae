import { fail } from "../errors.ts";
import { repeatText } from "../operators.ts";
import type { Table } from "../signature.ts";
import { asIndex, type Str } from "../values/kinds.ts";
import { escapeHtml, Markup } from "../values/markup.ts";
import {
  asString,
  countPoints,
  cut,
  glue,
  rawText,
  readString,
  replaceEach,
  rewrite,
  withoutMarkup,
} from "../values/text.ts";

/** Pads to `width` code points. `align` is one of `<`, `>` and `^`, or `center` for str.center's odd rounding. */
export function padText(value: Str, width: number, fill: Str, align: string): Str {
  const gap = Math.max(width - countPoints(readString(value)), 0);
  const half = Math.floor(gap / 2) + (align === "center" ? gap & width & 1 : 0);
  const before = align === "<" ? 0 : align === ">" ? gap : half;
  return gap ? glue(glue(repeatText(fill, before), value), repeatText(fill, gap - before)) : value;
}

function justify(value: Str, width: unknown, given: unknown, align: string): Str {
  const fill = value instanceof Markup ? escapeHtml(given) : withoutMarkup(asString(given, 2));
  if (countPoints(rawText(fill)) !== 1) fail("The fill must be one character");
  return padText(value, asIndex(width), fill, align);
}

export const center = (value: Str, width: unknown, fill: unknown): Str => justify(value, width, fill, "center");
export const ljust = (value: Str, width: unknown, fill: unknown): Str => justify(value, width, fill, "<");
export const rjust = (value: Str, width: unknown, fill: unknown): Str => justify(value, width, fill, ">");

export function zfill(value: Str, width: unknown): Str {
  const sign = /^[+-]/.test(readString(value)) ? 1 : 0;
  return glue(cut(value, 0, sign), padText(cut(value, sign), asIndex(width) - sign, "0", ">"));
}

export function expandTabs(value: Str, tabSize: unknown): Str {
  const size = asIndex(tabSize);
  return rewrite(value, (text) => {
    let column = 0;
    return replaceEach(text, /[\t\r\n]|[^\t\r\n]+/g, (run) => {
      const piece = run === "\t" ? rawText(repeatText(" ", size > 0 ? size - (column % size) : 0)) : run;
      column = run === "\r" || run === "\n" ? 0 : column + countPoints(piece);
      return piece;
    });
  });
}

export const PAD_METHODS: Table = {
  center: { run: center, params: ["width", ["fillchar", " "]], positional: true, returns: "string" },
  ljust: { run: ljust, params: ["width", ["fillchar", " "]], positional: true, returns: "string" },
  rjust: { run: rjust, params: ["width", ["fillchar", " "]], positional: true, returns: "string" },
  zfill: { run: zfill, params: ["width"], positional: true, returns: "string" },
  expandtabs: { run: expandTabs, params: [["tabsize", 8]], returns: "string" },
};
