// The field of a response template that reads tool calls.
import { hasWord, isTag, markersIn, sharedStart } from "../../../chat/probe/markers.ts";
import {
  type Body,
  type Calls,
  type Dialect,
  type Form,
  literalText,
  type Parameters,
  type Part,
  type Sequence,
} from "../../../chat/reply/format/tree.ts";
import {
  anyOf,
  type ContentArguments,
  END_OF_TEXT,
  exactly,
  inexpressible,
  loosely,
  type ResponseField,
} from "./spec.ts";

/** Patterns for what is around the calls. */
export interface Surroundings {
  /** The start of the reply, or the end of its reasoning. */
  start: string;
  /** All from the reply's last word on. */
  ending: string;
  /** Whether the text can stand inside a reply. */
  isInner(text: string): boolean;
  /** Markers that the template names and that end nothing. A model may put one before a call that needs none. */
  announcers: string[];
  /** Markers that close a part of a call. */
  closers: string[];
}

export interface CallsField {
  field: ResponseField;
  /** A pattern for what may follow the last call's region, and is not content. */
  trailer?: string;
}

const WORD = '[^\\s<>"{}\\[\\]]+?';
const KEY = '[^<>"\\n]+?';

const holds = (part: Part, what: string): boolean => part.kind === "field" && part.holds === what;

function patternOf(parts: Sequence): string {
  return parts.map((part) => (part.kind === "literal" ? loosely(part.text) : WORD)).join("");
}

/** A call's core up to its arguments, with groups for its name and id. A template that prints no name has it in the id. */
function headOf(core: Sequence): string {
  const [name, id] = ["name", "id"].map((what) => core.findIndex((part) => holds(part, what)));
  const inId = name < 0 ? `(?:functions\\.)?(?<name>${WORD})(?::\\d+)?` : WORD;
  return core
    .map((part, index) => (index === name ? `(?<name>${WORD})` : index === id ? `(?<id>${inId})` : patternOf([part])))
    .join("");
}

function callOf(name: string, values: string, core: Sequence = []): object {
  const id = core.some((part) => holds(part, "id")) && { id: "{id}" };
  return { ...id, type: "function", function: { name: `{${name}}`, arguments: `{${values}}` } };
}

function jsonIn({ quote }: Dialect): Pick<ResponseField, "content" | "content_args"> {
  return { content: "json", ...(quote && { content_args: { unquoted_keys: true, string_delims: [[quote, quote]] } }) };
}

/** An opener with a marker counts anywhere. Any other counts only first, and only if `sign` follows it. */
function openerOf(texts: string[], { start, announcers }: Surroundings, sign = ""): string {
  const patterns = (marked: boolean): string[] =>
    texts.filter((text) => isTag(text) === marked).map((text) => loosely(text.trim()));
  const [marked, plain] = [patterns(true), patterns(false)];
  if (marked.length && !plain.length) return `\\s*${anyOf(marked)}\\s*`;
  const announcer = marked.length || !announcers.length ? "" : `${anyOf(announcers.map(exactly))}?\\s*`;
  const first = `${start}\\s*${announcer}${anyOf(plain)}\\s*${sign && `(?=${sign})`}`;
  return marked.length ? `(?:\\s*${anyOf(marked)}\\s*|${first})` : first;
}

/** Text with no marker may also stand in an argument, so it closes a call only at the end of the reply. */
function closerOf(text: string, { ending }: Surroundings): string {
  if (!text.trim()) return `\\s*(?:${ending})`;
  return `\\s*${loosely(text.trim())}\\s*${isTag(text) ? "" : `(?:${ending}|${END_OF_TEXT})`}`;
}

function trailerOf(callEnd: string, close: string, { closers }: Surroundings): string {
  const options = [close.trim(), ...closers].filter(Boolean).map(loosely);
  return `(?<=${callEnd}\\s*)\\s*${anyOf(options)}\\s*`;
}

/** What tells a call from any other JSON: its text up to the arguments. */
function signOf({ printed }: Body): string {
  return patternOf(
    printed.slice(
      0,
      Math.max(
        1,
        printed.findIndex(({ kind }) => kind === "arguments"),
      ),
    ),
  );
}

/** All the calls are one JSON list. */
function listField({ run, close }: Calls, body: Body, openers: string[], around: Surroundings): ResponseField {
  const beforeList = openers.map((text) => text.replace(/\[\s*$/, ""));
  return {
    open_pattern: `${openerOf(beforeList, around, `\\[\\s*${signOf(body)}`)}(?=\\[)`,
    close_pattern: `(?<=\\])${closerOf(literalText(close).replace("]", ""), around)}`,
    ...jsonIn(run.item.dialect),
    transform_each: true,
    transform: callOf(body.paths.name.join("."), body.paths.arguments.join(".")),
  };
}

/** A call may be addressed in a turn's header, whose other parts models write in any order. */
function addressedInHeader({ open, run }: Calls): string | undefined {
  const [address, [name, rest, values]] = [literalText(open.own), run.item.core];
  if (isTag(address) || !hasWord(address) || !holds(name, "name") || values?.kind !== "arguments") return undefined;
  const last = markersIn(literalText([rest])).at(-1);
  if (!last) return undefined;
  const part = `(?:(?!${exactly(last)})<[^<>\\s]+>[\\w ]*?)`;
  return `\\s*${part}*\\s*${loosely(address.trim())}(?<name>${WORD})(?: [\\w ]*)?${part}*${exactly(last)}\\s*(?=\\{)`;
}

/** Each call has its own JSON object: its arguments, or those and its name. */
function objectField(calls: Calls, openers: string[], around: Surroundings): CallsField {
  const { core, dialect } = calls.run.item;
  const [head, object] = [core.slice(0, -1), core[core.length - 1]];
  const [separator, close] = [literalText(calls.run.separator ?? []), literalText(calls.close)];
  const shared = separator.slice(0, sharedStart(separator, close));
  const ownEnd = isTag(shared) ? shared : "";
  if (calls.run.separator && !isTag(separator)) inexpressible("no marker stands between one call and the next");
  const [between, trailer] = [separator, ownEnd && close].map((text) => text.slice(ownEnd.length));
  const body = object.kind === "body" ? object : undefined;
  const opener = openerOf([...openers, ...[between].filter(isTag)], around, body && !head.length ? signOf(body) : "");
  const beforeNext = separator && !ownEnd ? `(?=\\s*${loosely(separator.trim())})|` : "";
  const field: ResponseField = {
    open_pattern: addressedInHeader(calls) ?? `${opener}${headOf(head)}\\s*(?=\\{)`,
    close_pattern: beforeNext + closerOf(ownEnd || close, around),
    ...jsonIn(dialect),
    repeats: true,
    transform: body
      ? callOf(["content", ...body.paths.name].join("."), ["content", ...body.paths.arguments].join("."), head)
      : callOf("name", "content", head),
  };
  return { field, trailer: ownEnd && trailerOf(loosely(ownEnd.trim()), trailer, around) };
}

/** The whitespace beside a value is matched as it is printed, since any more belongs to the value. */
function besideValue(parts: Sequence, side: "before" | "after"): string {
  const text = literalText(parts);
  const space = side === "before" ? text.slice(text.trimEnd().length) : text.slice(0, -text.trimStart().length);
  const [pattern, spacing] = [patternOf(parts), space && `(?:${space})?`];
  return side === "before" ? pattern.replace(/\\s\*$/, "") + spacing : spacing + pattern.replace(/^\\s\*/, "");
}

/** Where the tags say which values are strings, they decide. Elsewhere transformers takes the types from the tools. */
function valueParsers(forms: readonly Form[]): ContentArguments {
  const ofStrings = forms.filter(({ types }) => types.includes("string"));
  if (ofStrings.some(({ spelling }) => spelling !== "text") || ofStrings.length === forms.length) return {};
  const asText = ofStrings.map(({ before }) => [literalText(before), { name: "text", args: { strip: false } }]);
  return {
    value_parser: { name: "json", args: { allow_non_json: true } },
    value_parser_by: { group: "form", parsers: Object.fromEntries(asText) },
  };
}

/** Each argument has its own tags. */
function tagsField(calls: Calls, parameters: Parameters, openers: string[], around: Surroundings): CallsField {
  const { core } = calls.run.item;
  const forms = parameters.forms.options;
  if (forms.some(({ dialect }) => dialect.tags)) inexpressible("its lists and objects are nested tags");
  if (forms.some(({ last }) => !isTag(literalText(last))))
    inexpressible("no marker ends an argument, and its strings have no escapes");
  const [lead, empty] = [patternOf(parameters.lead), patternOf(parameters.empty)];
  const before = anyOf(forms.map((form) => besideValue(form.before, "before")));
  const [next, last] = (["next", "last"] as const).map((name) =>
    anyOf(forms.map((form) => besideValue(form[name], "after"))),
  );
  const between = [literalText(calls.run.separator ?? [])].filter(isTag);
  const value = `(?<value>.*?)(?=${next}${KEY}${before}|${END_OF_TEXT})`;
  const field: ResponseField = {
    open_pattern: `${openerOf([...openers, ...between], around)}${headOf(core)}(?=\\s*${anyOf([lead, empty])})`,
    close_pattern: `(?:${last}|${empty})\\s*`,
    content: "xml-inline",
    content_args: {
      tag_pattern: `(?:^\\s*${lead}|${next})(?<key>${KEY})(?<form>${before})${value}`,
      ...valueParsers(forms),
    },
    repeats: true,
    transform: callOf("name", "content", core),
  };
  return { field, trailer: trailerOf(anyOf([last, empty]), literalText(calls.close), around) };
}

export function callsField(calls: Calls, around: Surroundings): CallsField {
  const { open, afterText, run, close } = calls;
  const all = [open.own, ...open.accepted.options, ...afterText.options].map(literalText).filter(around.isInner);
  // Where the template prints a marker before its calls, a call without it is none.
  const openers = isTag(literalText(open.own)) ? all.filter(isTag) : all;
  const { core, parameters } = run.item;
  if (parameters) return tagsField(calls, parameters, openers, around);
  const object = core[core.length - 1];
  if (object.kind !== "body" && object.kind !== "arguments") inexpressible("a call's name follows its arguments");
  const isList = core.length === 1 && /\[\s*$/.test(literalText(open.own)) && /^\s*\]/.test(literalText(close));
  if (isList && object.kind === "body") return { field: listField(calls, object, openers, around) };
  return objectField(calls, openers, around);
}
