// Writes a value as Python's `json.dumps` does. Joining pieces is most of the cost, so it makes as few as it can:
// all that stands between two values, the quotes of strings included, is one piece, called a label.
import { descend, meter, spend, spendText } from "../limits.ts";
import { dictPairs } from "../values/dict.ts";
import { type Dict, isDict, isNumber, isString, reject, type Str } from "../values/kinds.ts";
import { repr } from "../values/print.ts";
import { glue, rawText, replaceEach, rewrite } from "../values/text.ts";

export interface Layout {
  escaped(text: string): string;
  pairs(dict: Dict): [unknown, unknown][];
  indent: Str;
  comma: Str;
  colon: Str;
  /** The keys of schemas come again and again, so each keeps its labels, by depth and form. A list's key is null. */
  labels?: Map<Str | null, string[]>;
}

// The bundler writes an enum's members as plain numbers, which keeps modules small.
enum Tuning {
  /** Steps for each item: a few pieces of output, each a node of the engine's rope. */
  ItemCost = 12,
  LongRender = 2e4,
  MostKeys = 1000,
  DeepestLabel = 16,
}

/** What a label comes after, plus what it comes before if that is a string or an end. */
enum Form {
  AfterNothing = 0,
  AfterOther = 4,
  AfterString = 8,
  BeforeString = 1,
  BeforeListEnd = 2,
  BeforeDictEnd = 3,
  Count = 12,
}

const PLAIN = '[^"\\\\\\0-\\x1f]';
/** The engine takes a third less time over eight characters a turn than over one. */
const NEEDS_NO_ESCAPE = /* @__PURE__ */ (() => RegExp(`^(?:${PLAIN.repeat(8)})*${PLAIN}{0,7}$`))();

function escapeRun(text: string): string {
  const escaped = JSON.stringify(text).slice(1, -1);
  spend(escaped.length >> 1);
  return escaped;
}

// JSON.stringify would also escape a lone surrogate, which Python leaves as it is. Short runs are paid for in time.
function escapeText(text: string): string {
  return NEEDS_NO_ESCAPE.test(text) ? text : replaceEach(text, /[^\ud800-\udfff]{1,9999}/g, escapeRun);
}

export const DEFAULT_LAYOUT: Layout = {
  escaped: escapeText,
  pairs: dictPairs,
  indent: "",
  comma: ", ",
  colon: ": ",
  labels: /* @__PURE__ */ new Map(),
};

function scalarJson(value: unknown, depth = 1): string {
  if (value === null || typeof value === "boolean" || Number.isSafeInteger(value)) return "" + value;
  if (!isNumber(value)) reject("Can't write this as JSON", value, -depth);
  return Number.isFinite(Number(value)) || typeof value === "bigint" ? (repr(value) as string) : "" + value;
}

function unquoted(text: Str, layout: Layout): Str {
  if (typeof text !== "string") return rewrite(text.withoutMarkup(), layout.escaped);
  spendText(text.length);
  return layout.escaped(text);
}

function makeLabel(key: Str | null, form: number, layout: Layout, depth: number, margin: Str): Str {
  const before = form % 4;
  const isWord = key === null || (typeof key === "string" && /^\w{1,32}$/.test(key));
  let label: Str = form < Form.AfterString ? "" : '"';
  if (before > Form.BeforeString) label = glue(glue(label, margin), before < Form.BeforeDictEnd ? "]" : "}");
  else {
    label = glue(glue(label, form < Form.AfterOther ? (key === null ? "[" : "{") : layout.comma), margin);
    if (key !== null)
      label = glue(glue(glue(glue(label, '"'), isWord ? key : unquoted(key, layout)), '"'), layout.colon);
    if (before) label = glue(label, '"');
  }
  const { labels } = layout;
  if (isWord && labels && depth < Tuning.DeepestLabel) {
    if (labels.size > Tuning.MostKeys) labels.clear();
    const kept = labels.get(key) ?? [];
    // Unlike `+`, `join` gives one flat string.
    kept[depth * Form.Count + form] = [...(label as string)].join("");
    labels.set(key, kept);
  }
  return label;
}

function labelOf(key: Str | null, form: number, layout: Layout, depth: number, margin: Str): Str {
  return layout.labels?.get(key)?.[depth * Form.Count + form] ?? makeLabel(key, form, layout, depth, margin);
}

/** Leaves a string's closing quote to what comes next. */
function writeItem(
  out: Str,
  key: Str | null,
  item: unknown,
  after: Form,
  layout: Layout,
  depth: number,
  margin: Str,
): Str {
  const isText = isString(item);
  spend(Tuning.ItemCost);
  out = glue(out, labelOf(key, after + +isText, layout, depth, margin));
  return isText ? glue(out, unquoted(item, layout)) : writeValue(out, item, layout, depth, margin);
}

/** Extends `out` by any value but a string. */
function writeValue(out: Str, value: unknown, layout: Layout, depth: number, margin: Str): Str {
  const isList = Array.isArray(value);
  if (!isList && !isDict(value)) return glue(out, scalarJson(value, depth));
  const deeper = descend(depth);
  const inner = margin && glue(margin, layout.indent);
  let after = Form.AfterNothing;
  if (isList || value instanceof Map || layout.pairs !== dictPairs) {
    for (const entry of isList ? value : layout.pairs(value as Dict)) {
      const key = isList ? null : isString(entry[0]) ? entry[0] : scalarJson(entry[0]);
      const item = isList ? entry : entry[1];
      out = writeItem(out, key, item, after, layout, deeper, inner);
      after = isString(item) ? Form.AfterString : Form.AfterOther;
    }
  } else {
    for (const key in value) {
      // biome-ignore lint/suspicious/noPrototypeBuiltins: inside `for in`, this form costs nothing, unlike Object.hasOwn
      if (!Object.prototype.hasOwnProperty.call(value, key)) continue;
      const item = (value as Record<string, unknown>)[key];
      if (item === undefined) continue;
      out = writeItem(out, key, item, after, layout, deeper, inner);
      after = isString(item) ? Form.AfterString : Form.AfterOther;
    }
  }
  if (!after) return glue(out, isList ? "[]" : "{}");
  return glue(out, labelOf(null, after + (isList ? Form.BeforeListEnd : Form.BeforeDictEnd), layout, depth, margin));
}

/** `margin` starts each line, and is empty where all is on one. */
export function writeJson(value: unknown, layout: Layout, margin: Str): Str {
  spend(Tuning.ItemCost);
  return isString(value) ? glue(glue('"', unquoted(value, layout)), '"') : writeValue("", value, layout, 0, margin);
}

/** `tojson` with no arguments, which is all that most modules need to carry. */
export function defaultJson(value: unknown): Str {
  const json = writeJson(value, DEFAULT_LAYOUT, "");
  // Reading it joins its many pieces now, so that a long prompt doesn't keep them all alive for the collector to copy.
  if (meter.limits.work - meter.work > Tuning.LongRender) rawText(json).charCodeAt(0);
  return json;
}
