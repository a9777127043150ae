// Arguments that are written one by one: in tags, or as in a Python call.

import { hasWord, isTag } from "../../probe/markers.ts";
import { type Form, literal, literalText, once, type Parameters, type Sequence } from "../format/tree.ts";
import type { Schema } from "../schema.ts";
import { Cursor } from "./cursor.ts";
import { leafOf, readTags } from "./tags.ts";
import { LENIENT, NOTHING, objectIn, PYTHON, readJson, stringOf, type Value, whole } from "./values.ts";

const MOST_STRAYS = 4;
const KEY: Sequence = [{ kind: "field", holds: "key" }];

/** Kept, so that a cursor splits it only once. */
const keyAndBefore = once((form: Form): Sequence => [...KEY, ...form.before]);

/** The same parts, if they end in a tag, with that tag closed at once. */
const selfClosed = once((parts: Sequence): Sequence[] => {
  const last = literalText(parts.slice(-1));
  // A tag may also be closed right after the key, without its other attributes.
  const ends = [last.replace(/>\s*$/, "/>"), last.replace(/ .*/s, "/>")].filter((end) => end !== last);
  return />\s*$/.test(last) ? ends.map((end) => [...parts.slice(0, -1), literal(end)]) : [];
});

const isUnquotedText = ({ spelling, types, before }: Form): boolean =>
  spelling === "typed" && types.includes("string") && literalText(before) === "=";

type Start = Pick<Parameters, "lead" | "empty">;
type Ending = "next" | "last";
type Parameter = [value: Value, ending: Ending];

/** Whether what follows a call comes next. How much of the call's own end was there tells what else may. */
export type CallEnds = (written: "all" | "some" | "value") => boolean;

export class ParameterReader {
  private readonly keys = new Set<string>();
  private key = "";
  /** The arguments so far, and as they were where the text first ran out. */
  private json = "{";
  private cut: Value | undefined;

  constructor(
    private readonly cursor: Cursor,
    private readonly format: Parameters,
    private readonly schema: Schema,
    private readonly callEnds: CallEnds,
  ) {}

  private get isCommaless(): boolean {
    return this.format.forms.options.some(({ next }) => !next.length);
  }

  private readSelfClosed(parts: Sequence): boolean {
    const { cursor } = this;
    return cursor.recover("self-closed-tag", () => selfClosed(parts).some((one) => cursor.match(one)));
  }

  /** Reads a key, and what stands before its value. The last form may lack some of that. */
  private readKey(form: Form): boolean | "closed" {
    const { cursor } = this;
    if (cursor.match(keyAndBefore(form))) return true;
    if (this.readSelfClosed(keyAndBefore(form))) return "closed";
    const mayLackTag = form === this.format.forms.options.at(-1) && hasWord(literalText(form.before));
    if (!mayLackTag || !cursor.match(KEY) || !cursor.matchSome(form.before)) return false;
    cursor.recover(undefined, () => cursor.strayCloser() && cursor.matchSome(form.before));
    return true;
  }

  /** The key of the parameter that starts here, if one does. */
  private nextKey(): string | undefined {
    const { cursor } = this;
    for (const form of this.format.forms.options) {
      const key = cursor.peek(() => this.readKey(form) && cursor.words.key);
      if (key) return key;
    }
    return undefined;
  }

  /** Reads what ends a value, and gives it. */
  private readEnding({ next, last, spelling }: Form): Ending | undefined {
    const { cursor } = this;
    // A closing tag that names a key names this one.
    const closes = (sequence: Sequence): boolean => cursor.match(sequence) && cursor.words.key === this.key;
    const hasTags = hasWord(literalText(last));
    cursor.words = { key: this.key };
    if (cursor.attempt(() => closes(next) && !!this.nextKey())) return "next";
    const lacksComma = (): boolean => spelling === "literal" && !cursor.atEnd() && /^\w+$/.test(this.nextKey() ?? "");
    // Some templates print no comma themselves.
    if (cursor.recover(this.isCommaless ? undefined : "missing-comma", lacksComma)) return "next";
    if (cursor.attempt(() => closes(last) && (hasTags || this.callEnds("all")))) return "last";
    // Only where strings have quotes can a second parenthesis be no part of the value.
    const isQuoted = spelling === "literal" && !this.format.forms.options.some(isUnquotedText);
    const closesTwice = (): boolean => isQuoted && closes(last) && closes(last) && this.callEnds("all");
    if (!hasTags) return cursor.recover("stray-closer", closesTwice) ? "last" : undefined;
    // Where tags are missing, more is asked of what follows: a parameter that the tool has, or the end of the call.
    const startsNew = (key = ""): boolean => this.schema.has(key) && !this.keys.has(key);
    if (cursor.attempt(() => isTag(cursor.matchSome(next)) && startsNew(this.nextKey()))) return "next";
    return this.endsLoosely(last, next) ? "last" : undefined;
  }

  /** Reads a part of `end`, if the call is over then. Tags that `more` has too don't show that it is. */
  private endsLoosely(end: Sequence, more: Sequence): boolean {
    return this.cursor.attempt(() => {
      const tags = this.cursor.matchSome(end);
      return isTag(tags) && this.callEnds(literalText(more).replace(/\s/g, "").includes(tags) ? "value" : "some");
    });
  }

  /** Where the text first runs out, notes how much of the value is certain. */
  private noteCut(value?: Value): void {
    if (!this.cursor.hitEnd) return;
    const json = value ? this.with(value) : this.json;
    this.cut ??= { json, open: value?.open };
  }

  private with({ json }: Value): string {
    return `${this.json}${this.json === "{" ? "" : ", "}${JSON.stringify(this.key)}: ${json}`;
  }

  /** Passes a list or an object that is the whole value, since its strings may hold anything. */
  private skipJson(form: Form): void {
    const { cursor } = this;
    cursor.attempt(
      () =>
        cursor.peek(() => cursor.accept("[") || cursor.accept("{")) &&
        !!readJson(cursor, PYTHON).isWhole &&
        !!cursor.peek(() => this.readEnding(form)),
    );
  }

  /** The text runs to the first place where all that should follow it does, so it may hold the closing tag itself. */
  private readText(form: Form, schema: Schema): Parameter | undefined {
    const { cursor } = this;
    const { text } = cursor;
    const before = literalText(form.before);
    const padding = before.slice(before.trimEnd().length);
    const ends = [form.next, form.last];
    const isText = form.spelling === "text";
    cursor.hitEnd ||= cursor.at + padding.length > text.length;
    this.noteCut();
    cursor.at += text.startsWith(padding, cursor.at) ? padding.length : 0;
    const { at } = cursor;
    // Where strings have quotes, what starts as a literal and isn't one is broken, and no text.
    if (!form.types.includes("string") && before === "=" && /["'([{]/.test(text[at])) return undefined;
    if (!isText && !schema.isText) this.skipJson(form);
    const found = cursor.seek(ends, () => this.readEnding(form));
    const mayBeText = isText || !schema.types.length || schema.types.includes("string");
    this.noteCut(mayBeText ? { json: "", open: { at, ends, isUnsure: !isText && !schema.isText } } : undefined);
    if (!found) return undefined;
    const [end, ending] = found;
    const [written, pattern] = [cursor.spell(text.slice(at, end)), literalText(form[ending])];
    const margin = pattern.slice(0, pattern.length - pattern.trimStart().length);
    const value = written.endsWith(margin) ? written.slice(0, written.length - margin.length) : written;
    const read = isText ? stringOf(value) : form.dialect.tags ? leafOf(value, schema) : schema.read(value);
    return [(!mayBeText && read.json[0] === '"' && this.reread(text.slice(at, end))) || read, ending];
  }

  /** Reads a text leniently as a value of another type. */
  private reread(text: string): Value | undefined {
    const inner = new Cursor(text, 0, this.cursor.spell);
    inner.closers = this.cursor.closers;
    const value = readJson(inner, LENIENT);
    while (inner.strayCloser());
    if (!value.isWhole || value.json[0] === '"' || !inner.atEnd()) return undefined;
    for (const recovery of inner.recoveries) this.cursor.note(recovery);
    return value;
  }

  /** A value that shows by itself where it ends. `isSure` is false if the schema may yet make it text. */
  private withEnding(form: Form, value: Value, isSure = true): Parameter | undefined {
    const ending = value.isWhole && this.readEnding(form);
    this.noteCut(isSure ? value : undefined);
    return ending ? [value, ending] : undefined;
  }

  private readLiteral(form: Form, schema: Schema): Parameter | undefined {
    const { cursor } = this;
    const start = cursor.at;
    const value = readJson(cursor, LENIENT, 1, () => this.readEnding(form));
    // A template that prints no quotes around a string leaves 12345 to the schema.
    const unquoted = this.format.forms.options.some(
      (one) => one.spelling === "typed" && literalText(one.before) === literalText(form.before),
    );
    if (!unquoted || !/^[^"]/.test(value.json) || !schema.types.includes("string")) return this.withEnding(form, value);
    const text = cursor.spell(cursor.text.slice(start, cursor.at).trim());
    return this.withEnding(form, value.isWhole ? schema.read(text) : value, false);
  }

  private readParameter(form: Form): Parameter | undefined {
    const { cursor } = this;
    const starts = this.readKey(form);
    this.noteCut();
    if (!starts) return undefined;
    this.key = cursor.words.key as string;
    this.keys.add(this.key);
    const schema = this.schema.at(this.key);
    if (starts === "closed") {
      const ending = this.readStart(this.format.afterName);
      return ending && [leafOf("", schema), ending];
    }
    if (form.spelling === "literal") return this.readLiteral(form, schema);
    const readNested = (): Parameter | undefined => {
      const nested = form.dialect.tags && readTags(cursor, form.dialect.tags, schema);
      return nested && this.withEnding(form, nested);
    };
    const { hitEnd } = cursor;
    // Tags that ran to the end of the reply aren't read again as text.
    return cursor.attempt(readNested) ?? (cursor.hitEnd === hitEnd ? this.readText(form, schema) : undefined);
  }

  /** Reads what stands before a first key, or else the end of the call. */
  private readStart({ lead, empty }: Start): Ending | undefined {
    const { cursor } = this;
    if (cursor.attempt(() => cursor.match(lead) && !!this.nextKey())) return "next";
    return cursor.match(empty) || this.endsLoosely(empty, lead) ? "last" : undefined;
  }

  /** `isLenient` also takes what stands in place of the parameters, or before them. */
  read(isLenient?: boolean): Value {
    const { cursor, format } = this;
    const { head, ...rest } = format.afterName;
    const nothing = (): Value => ({ ...whole("{}"), draft: cursor.hitEnd ? NOTHING : undefined });
    const readAfter = (start: Start): Value | undefined => {
      const ending = this.readStart(start);
      return ending && (ending === "next" ? this.readAll() : nothing());
    };
    let values = readAfter(format);
    if (values || !isLenient) return values || NOTHING;
    if (this.readSelfClosed(head)) {
      cursor.matchSome(rest.empty);
      return nothing();
    }
    // A brace that ends the name also starts the object.
    if (literalText(head) !== "{" && !cursor.match(head)) return NOTHING;
    for (let count = 0; !values && count < MOST_STRAYS && cursor.strayCloser(); count++) values = readAfter(rest);
    if (values) return values;
    const object = objectIn(readJson(cursor, { isLenient }), LENIENT);
    return {
      ...object,
      isWhole: object.isWhole && cursor.recover("json-in-tags", () => this.readStart(rest) === "last"),
    };
  }

  private readAll(): Value {
    const { cursor, format } = this;
    for (;;) {
      let parameter: Parameter | undefined;
      for (const form of format.forms.options) parameter ??= cursor.attempt(() => this.readParameter(form));
      if (!parameter) return this.cut ?? NOTHING;
      this.json = this.with(parameter[0]);
      if (parameter[1] === "last") return { ...whole(`${this.json}}`), draft: this.cut };
    }
  }
}
