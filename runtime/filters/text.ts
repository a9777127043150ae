import { fail } from "../errors.ts";
import { percentFormat } from "../format/percent.ts";
import { toJson } from "../json/dump.ts";
import { spend, spendText } from "../limits.ts";
import { capitalize, lower, upper } from "../methods/case.ts";
import { center } from "../methods/pad.ts";
import { replace, rsplit, splitLines, strip } from "../methods/split.ts";
import { add, multiply, subtract } from "../operators.ts";
import type { Table } from "../signature.ts";
import { isIterable } from "../tests.ts";
import { greaterOrEqual, lessOrEqual, truthy } from "../values/compare.ts";
import { dictPairs, makeDict } from "../values/dict.ts";
import { isDict, isString, type Kwargs, type Str, tuple } from "../values/kinds.ts";
import { escapeHtml, forceEscape, Markup, markSafe } from "../values/markup.ts";
import { softStr, str } from "../values/print.ts";
import { iterate, length, slice, unpack } from "../values/sequence.ts";
import { glue, glueAll, isSpaceAt, rawText, readString, rewrite, SPACE } from "../values/text.ts";
import { wordWrap } from "./wordwrap.ts";

export const trim = (value: unknown, chars: unknown): Str => strip(softStr(value), chars);

/** `trim` with no argument. Most texts have nothing to lose. */
export function trimSpace(value: unknown): Str {
  if (typeof value !== "string") return trim(value, null);
  spendText(value.length);
  return value && (isSpaceAt(value, 0) || isSpaceAt(value, value.length - 1)) ? strip(value, null) : value;
}
export const toUpperCase = (value: unknown): Str => upper(softStr(value));
export const toLowerCase = (value: unknown): Str => lower(softStr(value));
export const toCapitalized = (value: unknown): Str => capitalize(softStr(value));
export const toCentered = (value: unknown, width: unknown): Str => center(softStr(value), width, " ");

/** Unlike the method, this starts words only after a space, a hyphen or an opening bracket. */
export function toTitleCase(value: unknown): Str {
  const word = new RegExp(`([^-({[<${SPACE}])([^-({[<${SPACE}]*)`, "gu");
  const change = (_: string, first: string, rest: string): string => first.toUpperCase() + rest.toLowerCase();
  return rewrite(str(value), (text) => text.replace(word, change), 48);
}

export function replaceText(value: unknown, old: unknown, replacement: unknown, count: unknown): Str {
  return replace(str(value), str(old), str(replacement), count === null ? -1 : count);
}

export function formatPercent(value: unknown, args: unknown[], kwargs: Kwargs): Str {
  if (args.length && kwargs.size) fail("format takes positional or keyword arguments, not both");
  return percentFormat(softStr(value), kwargs.size ? makeDict([...kwargs]) : tuple([...args]));
}

export function indent(value: Str, width: unknown, first: unknown, blank: unknown): Str {
  const asKind = (text: Str): Str => (value instanceof Markup ? markSafe(text) : text);
  const margin = asKind(isString(width) ? width : (multiply(" ", width) as Str));
  const newline = asKind("\n");
  readString(value);
  const lines = splitLines(glue(value, newline), false);
  const indented = truthy(blank)
    ? glueAll(lines, glue(newline, margin))
    : glueAll(
        lines.map((line, index) => (index && rawText(line) ? glue(margin, line) : line)),
        newline,
      );
  return truthy(first) ? glue(margin, indented) : indented;
}

export function truncate(value: unknown, most: unknown, killWords: unknown, end: unknown, leeway: unknown): unknown {
  const slack = leeway === null ? 5 : leeway;
  if (!greaterOrEqual(most, length(end))) fail("truncate's length is shorter than its ending");
  if (!greaterOrEqual(slack, 0)) fail("truncate's leeway is negative");
  if (lessOrEqual(length(value), add(most, slack))) return value;
  const kept = slice(value, null, subtract(most, length(end)), null);
  return add(truthy(killWords) ? kept : rsplit(kept as Str, " ", 1)[0], end);
}

export function wordCount(value: unknown): number {
  const text = readString(str(value));
  spend(text.length * 2);
  return text.match(/[\p{L}\p{N}_]+/gu)?.length ?? 0;
}

function quoteUrl(value: unknown, inQuery: boolean): Str {
  const quote = (text: string): string => {
    if (/\p{Cs}/u.test(text)) fail("urlencode can't encode a lone surrogate");
    const quoted = encodeURIComponent(text).replace(
      /[!'()*]/g,
      (mark) => "%" + mark.charCodeAt(0).toString(16).toUpperCase(),
    );
    return inQuery ? quoted.replaceAll("%20", "+") : quoted.replaceAll("%2F", "/");
  };
  return rewrite(str(value), quote, 32);
}

export function urlEncode(value: unknown): Str {
  if (isString(value) || !isIterable(value)) return quoteUrl(value, false);
  const pairs = isDict(value) ? dictPairs(value) : iterate(value).map((pair) => unpack(pair, 2));
  return glueAll(
    pairs.map((pair) =>
      glueAll(
        pair.map((part) => quoteUrl(part, true)),
        "=",
      ),
    ),
    "&",
  );
}

export const TEXT_FILTERS: Table = {
  string: { run: softStr, returns: "string" },
  trim: { run: trim, params: [["chars", null]], returns: "string" },
  upper: { run: toUpperCase, returns: "string" },
  lower: { run: toLowerCase, returns: "string" },
  capitalize: { run: toCapitalized, returns: "string" },
  title: { run: toTitleCase, returns: "string" },
  center: { run: toCentered, params: [["width", 80]], returns: "string" },
  replace: { run: replaceText, params: ["old", "new", ["count", null]], returns: "string" },
  format: { run: formatPercent, variadic: true, returns: "string" },
  indent: {
    run: indent,
    params: [
      ["width", 4],
      ["first", false],
      ["blank", false],
    ],
    returns: "string",
  },
  truncate: {
    run: truncate,
    params: [
      ["length", 255],
      ["killwords", false],
      ["end", "..."],
      ["leeway", null],
    ],
  },
  wordwrap: {
    run: wordWrap,
    params: [
      ["width", 79],
      ["break_long_words", true],
      ["wrapstring", null],
      ["break_on_hyphens", true],
    ],
    returns: "string",
  },
  wordcount: { run: wordCount, returns: "index" },
  urlencode: { run: urlEncode, returns: "string" },
  tojson: {
    run: toJson,
    params: [
      ["ensure_ascii", false],
      ["indent", null],
      ["separators", null],
      ["sort_keys", false],
    ],
    returns: "string",
  },
  safe: { run: markSafe, returns: "markup" },
  escape: { run: escapeHtml, returns: "markup" },
  e: { run: escapeHtml, returns: "markup" },
  forceescape: { run: forceEscape, returns: "markup" },
};
