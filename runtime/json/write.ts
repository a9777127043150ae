// Writes a value as Python's `json.dumps` does. Joining pieces is most of the cost, so it makes as few as it can:
// all that stands between two values, the quotes of strings included, is one piece, called a label.
import { descend, meter, spend } from "../limits.ts";
import { dictPairs } from "../values/dict.ts";
import { type Dict, isDict, isNumber, isString, reject, type Str } from "../values/kinds.ts";
import { repr } from "../values/print.ts";
import { glue, hasSurrogates, rawText, replaceEach, rewrite, withoutMarkup } from "../values/text.ts";

export interface Layout {
  escaped(text: string): string;
  pairs(dict: Dict): [unknown, unknown][];
  indent: Str;
  comma: Str;
  colon: Str;
  /** Has the default separators and indents by spaces, if at all, so that a margin's length tells the whole layout. */
  usual: boolean;
}

/** Steps for each item: a few pieces of output, each a node of the engine's rope. */
export const ITEM_COST = 12;
const LONG_RENDER = 2e4;
const MOST_KEYS = 1000;
const WIDEST_MARGIN = 40;

// What an item comes after. With 1 added for an item that is a string, that makes six forms of a label.
const AFTER_NOTHING = 0;
const AFTER_OTHER = 2;
const AFTER_STRING = 4;
const FORMS = 6;

/** The keys of schemas come again and again, so each keeps its labels, by margin and form. A list's key is null. */
const labels = /* @__PURE__ */ new Map<Str | null, Str[]>();

function escapeRun(text: string): string {
  const escaped = JSON.stringify(text).slice(1, -1);
  spend(16 + (escaped.length >> 1));
  return escaped;
}

// JSON.stringify would also escape a lone surrogate, which Python leaves as it is. Short runs are paid for in time.
function escapeText(text: string): string {
  if (/^[^"\\\0-\x1f]*$/.test(text)) return text;
  return text.length > 9999 || hasSurrogates(text)
    ? replaceEach(text, /[^\ud800-\udfff]{1,9999}/g, escapeRun)
    : escapeRun(text);
}

export const DEFAULT_LAYOUT: Layout = {
  escaped: escapeText,
  pairs: dictPairs,
  indent: "",
  comma: ", ",
  colon: ": ",
  usual: true,
};

function scalarJson(value: unknown, depth = 1): string {
  if (value === null || typeof value === "boolean" || Number.isSafeInteger(value)) return "" + value;
  if (!isNumber(value)) reject("Can't write this as JSON", value, -depth);
  return Number.isFinite(Number(value)) || typeof value === "bigint" ? (repr(value) as string) : "" + value;
}

function unquoted(text: Str, layout: Layout): Str {
  return rewrite(withoutMarkup(text), layout.escaped);
}

function makeLabel(key: Str | null, form: number, layout: Layout, margin: Str): Str {
  const isWord = key === null || (typeof key === "string" && /^\w{1,32}$/.test(key));
  const start = form < AFTER_OTHER ? (key === null ? "[" : "{") : glue(form < AFTER_STRING ? "" : '"', layout.comma);
  let label = glue(start, margin);
  if (key !== null) label = glue(glue(glue(glue(label, '"'), isWord ? key : unquoted(key, layout)), '"'), layout.colon);
  if (form % 2) label = glue(label, '"');
  if (isWord && layout.usual && (margin as string).length < WIDEST_MARGIN) {
    if (labels.size > MOST_KEYS) labels.clear();
    const kept = labels.get(key) ?? [];
    // Unlike `+`, `join` gives one flat string.
    kept[(margin as string).length * FORMS + form] = [...(label as string)].join("");
    labels.set(key, kept);
  }
  return label;
}

/** Leaves a string's closing quote to what comes next. */
function writeItem(
  out: Str,
  key: Str | null,
  item: unknown,
  after: number,
  layout: Layout,
  depth: number,
  margin: Str,
): Str {
  const isText = isString(item);
  const form = after + +isText;
  const kept = layout.usual && labels.get(key)?.[(margin as string).length * FORMS + form];
  spend(ITEM_COST);
  out = glue(out, kept || makeLabel(key, form, layout, margin));
  return isText ? glue(out, unquoted(item, layout)) : writeJson(out, item, layout, depth, margin);
}

/** Extends `out` by the value. `margin` starts each of its lines, and is empty where all is on one. */
export function writeJson(out: Str, value: unknown, layout: Layout, depth: number, margin: Str): Str {
  if (isString(value)) return glue(glue(glue(out, '"'), unquoted(value, layout)), '"');
  const isList = Array.isArray(value);
  if (!isList && !isDict(value)) return glue(out, scalarJson(value, depth));
  const deeper = descend(depth);
  const inner = glue(margin, layout.indent);
  let after = AFTER_NOTHING;
  if (isList || value instanceof Map || layout.pairs !== dictPairs) {
    for (const entry of isList ? value : layout.pairs(value as Dict)) {
      const key = isList ? null : isString(entry[0]) ? entry[0] : scalarJson(entry[0]);
      const item = isList ? entry : entry[1];
      out = writeItem(out, key, item, after, layout, deeper, inner);
      after = isString(item) ? AFTER_STRING : AFTER_OTHER;
    }
  } else {
    for (const key in value) {
      // biome-ignore lint/suspicious/noPrototypeBuiltins: inside `for in`, this form costs nothing, unlike Object.hasOwn
      const item = Object.prototype.hasOwnProperty.call(value, key)
        ? (value as Record<string, unknown>)[key]
        : undefined;
      if (item === undefined) continue;
      out = writeItem(out, key, item, after, layout, deeper, inner);
      after = isString(item) ? AFTER_STRING : AFTER_OTHER;
    }
  }
  if (!after) return glue(out, isList ? "[]" : "{}");
  return glue(glue(after === AFTER_STRING ? glue(out, '"') : out, margin), isList ? "]" : "}");
}

/** `tojson` with no arguments, which is all that most modules need to carry. */
export function defaultJson(value: unknown): Str {
  spend(ITEM_COST);
  const json = writeJson("", value, DEFAULT_LAYOUT, 0, "");
  // Reading it joins its many pieces now, so that a long prompt doesn't keep them all alive for the collector to copy.
  if (meter.limits.work - meter.work > LONG_RENDER) rawText(json).charCodeAt(0);
  return json;
}
