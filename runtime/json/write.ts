// Writes a value as Python's `json.dumps` does. Joining pieces is most of the cost, so it makes as few as it can.
import { descend, meter, spend } from "../limits.ts";
import { dictPairs } from "../values/dict.ts";
import { type Dict, isDict, isNumber, isString, reject, type Str } from "../values/kinds.ts";
import { isPlainObject } from "../values/lookup.ts";
import { repr } from "../values/print.ts";
import { glue, rawText, replaceEach, rewrite, withoutMarkup } from "../values/text.ts";

export interface Layout {
  escaped(text: string): string;
  pairs(dict: Dict): [unknown, unknown][];
  indent: Str;
  comma: Str;
  colon: Str;
}

/** Steps for each item: a few pieces of output, each a node of the engine's rope. */
const ITEM_COST = 12;
const LONG_RENDER = 2e4;
const MOST_LABELS = 1000;
/** The keys of schemas come again and again, so each is kept with its quotes and colon. */
const labels = /* @__PURE__ */ new Map<Str, string>();

function escapeRun(text: string): string {
  const escaped = JSON.stringify(text).slice(1, -1);
  spend(escaped.length >> 1);
  return escaped;
}

// JSON.stringify would also escape a lone surrogate, which Python leaves as it is. Short runs are paid for in time.
function escapeText(text: string): string {
  return /^[^"\\\0-\x1f]*$/.test(text) ? text : replaceEach(text, /[^\ud800-\udfff]{1,9999}/g, escapeRun);
}

export const DEFAULT_LAYOUT: Layout = { escaped: escapeText, pairs: dictPairs, indent: "", comma: ", ", colon: ": " };

function scalarJson(value: unknown, depth = 1): string {
  if (value === null || typeof value === "boolean" || Number.isSafeInteger(value)) return "" + value;
  if (!isNumber(value)) reject("Can't write this as JSON", value, -depth);
  return Number.isFinite(Number(value)) || typeof value === "bigint" ? (repr(value) as string) : "" + value;
}

function appendQuoted(out: Str, text: Str, { escaped }: Layout): Str {
  return glue(glue(glue(out, '"'), rewrite(withoutMarkup(text), escaped)), '"');
}

function appendLabel(out: Str, key: Str, layout: Layout): Str {
  const usual = layout.colon === ": ";
  let label = usual && labels.get(key);
  if (!label && usual && typeof key === "string" && /^\w{1,32}$/.test(key)) {
    if (labels.size > MOST_LABELS) labels.clear();
    // Unlike `+`, `join` gives one flat string.
    label = ['"', key, '": '].join("");
    labels.set(key, label);
  }
  return label ? glue(out, label) : glue(appendQuoted(out, key, layout), layout.colon);
}

/** Extends `out` by the value. `margin` starts each of its lines, and is empty where all is on one. */
export function writeJson(out: Str, value: unknown, layout: Layout, depth: number, margin: Str): Str {
  spend(ITEM_COST);
  if (isString(value)) return appendQuoted(out, value, layout);
  const isList = Array.isArray(value);
  const inOrder = !isList && layout.pairs === dictPairs && isPlainObject(value);
  if (!isList && !inOrder && !isDict(value)) return glue(out, scalarJson(value, depth));
  const deeper = descend(depth);
  const inner = glue(margin, layout.indent);
  const between = glue(layout.comma, inner);
  let before = glue(isList ? "[" : "{", inner);
  let count = 0;
  if (inOrder) {
    for (const key in value) {
      const item = value[key];
      if (item === undefined) continue;
      out = writeJson(appendLabel(glue(out, before), key, layout), item, layout, deeper, inner);
      before = between;
      count++;
    }
  } else {
    for (const item of isList ? value : layout.pairs(value as Dict)) {
      out = glue(out, before);
      if (!isList) out = appendLabel(out, isString(item[0]) ? item[0] : scalarJson(item[0]), layout);
      out = writeJson(out, isList ? item : item[1], layout, deeper, inner);
      before = between;
      count++;
    }
  }
  return count ? glue(glue(out, margin), isList ? "]" : "}") : glue(out, isList ? "[]" : "{}");
}

/** `tojson` with no arguments, which is all that most modules need to carry. */
export function defaultJson(value: unknown): Str {
  const json = writeJson("", value, DEFAULT_LAYOUT, 0, "");
  // Reading it joins its many pieces now, so that a long prompt doesn't keep them all alive for the collector to copy.
  if (meter.limits.work - meter.work > LONG_RENDER) rawText(json).charCodeAt(0);
  return json;
}
