// The arguments of Python's `json.dumps`, which transformers installs as the `tojson` filter.
import { Fault, TemplateError } from "../errors.ts";
import { DEFAULT_LIMITS, metered, spendText } from "../limits.ts";
import { order, truthy } from "../values/compare.ts";
import { dictPairs } from "../values/dict.ts";
import { asIndex, type Dict, isString, type Str } from "../values/kinds.ts";
import { unpack } from "../values/sequence.ts";
import { asString, replaceEach, withoutMarkup } from "../values/text.ts";
import { DEFAULT_LAYOUT, type Layout, writeJson } from "./write.ts";

function escapeToAscii(text: string): string {
  const escapeUnit = (unit: string): string => "\\u" + unit.charCodeAt(0).toString(16).padStart(4, "0");
  return replaceEach(DEFAULT_LAYOUT.escaped(text), /[^ -~]/g, escapeUnit);
}

function pairsByKey(dict: Dict): [unknown, unknown][] {
  return dictPairs(dict).sort((a, b) => order(a[0], b[0]));
}

function asText(value: unknown): Str {
  return withoutMarkup(asString(value, -1));
}

function indentation(indent: unknown): Str | null {
  if (indent === null || isString(indent)) return indent && asText(indent);
  const width = Math.max(asIndex(indent, -1), 0);
  spendText(width);
  return " ".repeat(width);
}

const MOST_LAYOUTS = 8;
const LONGEST_SEPARATOR = 8;
const layouts: { comma: Str; colon: Str; unit: Str | null; labels: Layout["labels"] }[] = [];

/** The latest few layouts keep their labels. Separators that know their origins can't be shared. */
function labelsFor(comma: Str, colon: Str, unit: Str | null): Layout["labels"] {
  for (const kept of layouts)
    if (kept.comma === comma && kept.colon === colon && kept.unit === unit) return kept.labels;
  if (![comma, colon, unit ?? ""].every((text) => typeof text === "string" && text.length <= LONGEST_SEPARATOR)) return;
  if (layouts.unshift({ comma, colon, unit, labels: new Map() }) > MOST_LAYOUTS) layouts.pop();
  return layouts[0].labels;
}

export function toJson(value: unknown, ascii: unknown, indent: unknown, separators: unknown, sortKeys: unknown): Str {
  const given = separators === null ? undefined : unpack(separators, 2);
  // Python writes a lone string without looking at the layout.
  const lone = isString(value);
  const unit = lone ? null : indentation(indent);
  const [comma, colon] = given && !lone ? given.map(asText) : [unit === null ? ", " : ",", ": "];
  const layout: Layout = {
    escaped: truthy(ascii) ? escapeToAscii : DEFAULT_LAYOUT.escaped,
    pairs: truthy(sortKeys) ? pairsByKey : dictPairs,
    indent: unit ?? "",
    comma,
    colon,
    labels: labelsFor(comma, colon, unit),
  };
  return writeJson(value, layout, unit === null ? "" : "\n");
}

/** The inverse of `parseJson`: floats, big integers and key order survive. */
export function stringifyJson(value: unknown, ascii = true): string {
  try {
    const limits = { ...DEFAULT_LIMITS, work: Number.POSITIVE_INFINITY, stringLength: Number.POSITIVE_INFINITY };
    // `toJson` would bring the sorting of keys, and all that compares values, into a user's bundle.
    const layout = ascii ? { ...DEFAULT_LAYOUT, escaped: escapeToAscii, labels: undefined } : DEFAULT_LAYOUT;
    return metered(limits, () => writeJson(value, layout, "") as string);
  } catch (thrown) {
    throw thrown instanceof Fault ? new TemplateError("request", thrown.reason) : thrown;
  }
}
