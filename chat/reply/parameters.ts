// Arguments that are written one by one: in tags, or as in a Python call.

import type { Fields } from "../probe/prober.ts";
import { anchorOf, type Cursor } from "./cursor.ts";
import type { Toolbox } from "./schema.ts";
import { type Field, type Form, literalText, type Parameters } from "./tree.ts";
import { PYTHON, readValue } from "./values.ts";

const KEY: Field = { kind: "field", holds: "key" };

export class ParameterReader {
  constructor(
    private readonly cursor: Cursor,
    private readonly format: Parameters,
    private readonly toolbox: Toolbox,
    /** Whether what follows a call comes next. */
    private readonly callEnds: () => boolean,
  ) {}

  private startsParameter(): boolean {
    const { cursor } = this;
    const { at, words } = cursor;
    const found = this.format.forms.options.some(({ before }) => cursor.match([KEY, ...before]));
    Object.assign(cursor, { at, words });
    return found;
  }

  /** Reads what ends a value, and gives it. */
  private readEnding({ next, last, spelling }: Form): "next" | "last" | undefined {
    const { cursor } = this;
    // Models write the comma, whether or not the template does.
    const readNext = (): boolean => cursor.match(next) || (spelling === "literal" && !cursor.atEnd());
    if (cursor.attempt(() => readNext() && this.startsParameter())) return "next";
    return cursor.attempt(() => cursor.match(last) && (/\p{L}/u.test(literalText(last)) || this.callEnds()))
      ? "last"
      : undefined;
  }

  /** The text runs to the first place where all that should follow it does, so it may hold the closing tag itself. */
  private readText(form: Form): [string, "next" | "last"] | undefined {
    const { cursor } = this;
    const { text } = cursor;
    const before = literalText(form.before);
    const padding = before.slice(before.trimEnd().length);
    const start = cursor.at + (text.startsWith(padding, cursor.at) ? padding.length : 0);
    const anchors = [form.next, form.last].map((pattern) => anchorOf(pattern) || "\n");
    const places = anchors.map((anchor) => text.indexOf(anchor, start));
    while (places.some((place) => place >= 0)) {
      const end = Math.min(...places.filter((place) => place >= 0));
      cursor.at = end;
      const ending = this.readEnding(form);
      if (ending) {
        const [value, pattern] = [cursor.spell(text.slice(start, end)), literalText(form[ending])];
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
    if (!cursor.match([KEY, ...form.before])) return undefined;
    const key = cursor.words.key ?? "";
    if (form.spelling !== "literal") {
      const [text, ending] = this.readText(form) ?? [""];
      return ending && [key, form.spelling === "text" ? text : toolbox.valueOf(tool, key, text), ending];
    }
    const start = cursor.at;
    const literal = readValue(cursor, PYTHON);
    const text = cursor.text.slice(start, cursor.at).trim();
    const ending = literal === undefined ? undefined : this.readEnding(form);
    // A template that prints no quotes around a string leaves 12345 to the schema.
    const unquoted = this.format.forms.options.some(
      (one) => one.spelling === "typed" && literalText(one.before) === literalText(form.before),
    );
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
      for (const form of format.forms.options) parameter ??= cursor.attempt(() => this.readParameter(form, tool));
      if (!parameter) return undefined;
      pairs.push([parameter[0], parameter[1]]);
      if (parameter[2] === "last") return Object.fromEntries(pairs);
    }
  }
}
