// Python's `json.dumps`, which transformers installs as the `tojson` filter.

import { Fault, TemplateError } from "../errors.ts";
import { DEFAULT_LIMITS, descend, metered, spend, spendText } from "../limits.ts";
import { order, truthy } from "../values/compare.ts";
import { dictPairs } from "../values/dict.ts";
import { asIndex, isDict, isNumber, isString, reject, type Str } from "../values/kinds.ts";
import { isPlain } from "../values/lookup.ts";
import { repr } from "../values/print.ts";
import { unpack } from "../values/sequence.ts";
import { bare, glue, read, rewrite } from "../values/text.ts";

const NEEDS_ESCAPE = /["\\\0-\x1f]/;
/** Steps for each item: a few pieces of output, each a node of the engine's rope. */
const ITEM_COST = 12;

function escapeUnit(unit: string): string {
  spend(8);
  return unit > "~" ? "\\u" + unit.charCodeAt(0).toString(16).padStart(4, "0") : JSON.stringify(unit).slice(1, -1);
}

// JSON.stringify would also escape a lone surrogate, which Python leaves as it is.
function escapeText(text: string): string {
  return NEEDS_ESCAPE.test(text) ? text.replace(/["\\\0-\x1f]/g, escapeUnit) : text;
}

function escapeToAscii(text: string): string {
  return text.replace(/["\\]|[^ -~]/g, escapeUnit);
}

function scalar(value: unknown, depth = 1): string {
  if (value === null || typeof value === "boolean" || Number.isSafeInteger(value)) return "" + value;
  if (!isNumber(value)) reject("Can't write this as JSON", value, -depth);
  return Number.isFinite(Number(value)) || typeof value === "bigint" ? (repr(value) as string) : "" + value;
}

/** Each method takes the output so far and returns it extended, which keeps it in a register on the usual path. */
class JsonWriter {
  /** The output up to the last piece of traced text, which a plain string can't hold. */
  traced: Str = "";

  constructor(
    private readonly escaped: (text: string) => string,
    private readonly indent: Str | null,
    private readonly comma: Str,
    private readonly colon: Str,
    private readonly sorted: boolean,
  ) {}

  private put(out: string, piece: Str): string {
    if (typeof piece === "string") return out + piece;
    this.traced = glue(glue(this.traced, out), piece);
    return "";
  }

  private text(out: string, value: Str): string {
    if (typeof value !== "string") return this.put(out + '"', rewrite(bare(value), this.escaped)) + '"';
    spendText(value.length);
    return out + '"' + this.escaped(value) + '"';
  }

  write(out: string, value: unknown, depth: number, margin: Str): string {
    if (isString(value)) return this.text(out, value);
    const isList = Array.isArray(value);
    if (!isList && !isDict(value)) return out + scalar(value, depth);
    const deeper = descend(depth);
    const inner = this.indent === null ? margin : glue(margin, this.indent);
    const between = inner === "" ? this.comma : glue(this.comma, inner);
    let before = inner;
    let count = 0;
    const member = (key: Str | undefined, item: unknown): void => {
      spend(ITEM_COST);
      out = this.put(out, before);
      if (key !== undefined) out = this.put(this.text(out, key), this.colon);
      out = this.write(out, item, deeper, inner);
      before = between;
      count++;
    };
    out += isList ? "[" : "{";
    if (isList) for (const item of value) member(undefined, item);
    else if (isPlain(value) && !this.sorted) {
      for (const key in value) if (value[key] !== undefined) member(key, value[key]);
    } else {
      const pairs = dictPairs(value);
      if (this.sorted) pairs.sort((a, b) => order(a[0], b[0]));
      for (const [key, item] of pairs) member(isString(key) ? key : scalar(key), item);
    }
    return (count ? this.put(out, margin) : out) + (isList ? "]" : "}");
  }
}

function asText(value: unknown): Str {
  read(value, -1);
  return bare(value as Str);
}

function indentation(indent: unknown): Str | null {
  if (indent === null || isString(indent)) return indent && asText(indent);
  const width = Math.max(asIndex(indent, -1), 0);
  spendText(width);
  return " ".repeat(width);
}

export function toJson(value: unknown, ascii: unknown, indent: unknown, separators: unknown, sortKeys: unknown): Str {
  const given = separators === null ? undefined : unpack(separators, 2);
  // Python writes a lone string without looking at the layout.
  const lone = isString(value);
  const unit = lone ? null : indentation(indent);
  const [comma, colon] = given && !lone ? given.map(asText) : [unit === null ? ", " : ",", ": "];
  const writer = new JsonWriter(truthy(ascii) ? escapeToAscii : escapeText, unit, comma, colon, truthy(sortKeys));
  const rest = writer.write("", value, 0, unit === null ? "" : "\n");
  return glue(writer.traced, rest);
}

/** The inverse of `parseJson`: floats, big integers and key order survive. */
export function stringifyJson(value: unknown, ascii = true): string {
  try {
    const limits = { ...DEFAULT_LIMITS, work: Number.POSITIVE_INFINITY, stringLength: Number.POSITIVE_INFINITY };
    return metered(limits, () => toJson(value, ascii, null, null, false) as string);
  } catch (thrown) {
    throw thrown instanceof Fault ? new TemplateError("request", thrown.reason) : thrown;
  }
}
