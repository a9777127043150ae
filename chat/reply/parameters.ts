// Arguments that are written one by one: in tags, or as in a Python call.
import type { Fields } from "../probe/prober.ts";
import { anchorOf, type Cursor } from "./cursor.ts";
import { HOLE } from "./pattern.ts";
import type { Toolbox } from "./schema.ts";
import { PYTHON, readValue } from "./values.ts";

/** How a value of some type is written. Each field but `kind` is a pattern. */
export interface Form {
  /** The text as it stands; text or any value, by the schema; or a Python literal. */
  kind: "text" | "typed" | "literal";
  /** From the key to the value. */
  before: string;
  /** From the value to the next key. */
  next: string;
  /** From the last value to the end of the call. */
  last: string;
}

export interface ParameterFormat {
  /** From the name to the first key. */
  lead: string;
  /** From the name to the end of a call with no arguments. */
  empty: string;
  forms: Form[];
}

export class ParameterReader {
  constructor(
    private readonly cursor: Cursor,
    private readonly format: ParameterFormat,
    private readonly toolbox: Toolbox,
    /** Whether what follows a call comes next. */
    private readonly callEnds: () => boolean,
  ) {}

  private startsParameter(): boolean {
    const { cursor } = this;
    const { at, words } = cursor;
    const found = this.format.forms.some(({ before }) => cursor.match(HOLE.key + before));
    Object.assign(cursor, { at, words });
    return found;
  }

  /** Reads what ends a value, and gives it. */
  private readEnding({ next, last, kind }: Form): "next" | "last" | undefined {
    const { cursor } = this;
    // Models write the comma, whether or not the template does.
    const readNext = (): boolean => cursor.match(next) || (kind === "literal" && !cursor.atEnd());
    if (cursor.attempt(() => readNext() && this.startsParameter())) return "next";
    return cursor.attempt(() => cursor.match(last) && (/\p{L}/u.test(last) || this.callEnds())) ? "last" : undefined;
  }

  /** The text runs to the first place where all that should follow it does, so it may hold the closing tag itself. */
  private readText(form: Form): [string, "next" | "last"] | undefined {
    const { cursor } = this;
    const { text } = cursor;
    const padding = form.before.slice(form.before.trimEnd().length);
    const start = cursor.at + (text.startsWith(padding, cursor.at) ? padding.length : 0);
    const anchors = [form.next, form.last].map((pattern) => anchorOf(pattern) || "\n");
    const places = anchors.map((anchor) => text.indexOf(anchor, start));
    while (places.some((place) => place >= 0)) {
      const end = Math.min(...places.filter((place) => place >= 0));
      cursor.at = end;
      const ending = this.readEnding(form);
      if (ending) {
        const [value, pattern] = [text.slice(start, end), form[ending]];
        const margin = pattern.slice(0, pattern.length - pattern.trimStart().length);
        return [value.endsWith(margin) ? value.slice(0, value.length - margin.length) : value, ending];
      }
      for (const [which, anchor] of anchors.entries())
        if (places[which] === end) places[which] = text.indexOf(anchor, end + 1);
    }
    cursor.hitEnd = true;
    return undefined;
  }

  private readParameter(form: Form, tool: string): [key: string, value: unknown, ending: "next" | "last"] | undefined {
    const { cursor, toolbox } = this;
    if (!cursor.match(HOLE.key + form.before)) return undefined;
    const key = cursor.words[HOLE.key];
    if (form.kind !== "literal") {
      const [text, ending] = this.readText(form) ?? [""];
      return ending && [key, form.kind === "text" ? text : toolbox.valueOf(tool, key, text), ending];
    }
    const start = cursor.at;
    const literal = readValue(cursor, PYTHON);
    const text = cursor.text.slice(start, cursor.at).trim();
    const ending = literal === undefined ? undefined : this.readEnding(form);
    // A template that prints no quotes around a string leaves 12345 to the schema.
    const unquoted = this.format.forms.some((one) => one.kind === "typed" && one.before === form.before);
    return (
      ending && [key, unquoted && typeof literal !== "string" ? toolbox.valueOf(tool, key, text) : literal, ending]
    );
  }

  read(tool: string): Fields | undefined {
    const { cursor, format } = this;
    if (!cursor.attempt(() => cursor.match(format.lead) && this.startsParameter())) {
      return cursor.match(format.empty) ? {} : undefined;
    }
    const pairs: [string, unknown][] = [];
    for (;;) {
      let parameter: ReturnType<ParameterReader["readParameter"]>;
      for (const form of format.forms) parameter ??= cursor.attempt(() => this.readParameter(form, tool));
      if (!parameter) return undefined;
      pairs.push([parameter[0], parameter[1]]);
      if (parameter[2] === "last") return Object.fromEntries(pairs);
    }
  }
}
