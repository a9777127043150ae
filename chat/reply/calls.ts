// Reads a run of tool calls.

import { isDict } from "../../runtime/values/kinds.ts";
import { type Fields, fieldsOf } from "../probe/prober.ts";
import type { Cursor } from "./cursor.ts";
import { ParameterReader } from "./parameters.ts";
import type { Toolbox } from "./schema.ts";
import { type Arguments, type Body, type Calls, type Dialect, literalText, type Sequence } from "./tree.ts";
import { readValue, valueIn } from "./values.ts";

export interface ParsedCall {
  id?: string;
  name: string;
  arguments: Fields;
}

/** Up to a few markers and words. */
const HEADER_PART = /\s*(?:\x01[^\x02]+\x02|<[^<>\s]{1,64}>|\w{1,32})/y;
const HEADER_PARTS = 6;

const valueAt = (value: unknown, path: string[]): unknown =>
  path.reduce((place, key) => (isDict(place) && Object.hasOwn(place, key) ? (place as Fields)[key] : undefined), value);

export function argumentsIn(value: unknown, dialect: Dialect): Fields | undefined {
  const parsed = typeof value === "string" ? valueIn(value, dialect) : value;
  return isDict(parsed) ? (parsed as Fields) : undefined;
}

export class CallReader {
  constructor(
    private readonly format: Calls,
    private readonly toolbox: Toolbox,
    /** Whether the request is unknown, so that any name may be a tool's. */
    private readonly anyName: boolean,
  ) {}

  private readBody(cursor: Cursor, { paths }: Body): ParsedCall | undefined {
    const { dialect } = this.format.run.item;
    const body = cursor.atEnd() || cursor.text[cursor.at] !== "{" ? undefined : readValue(cursor, dialect);
    const [name, id] = [valueAt(body, paths.name), paths.id && valueAt(body, paths.id)];
    const holder = fieldsOf(valueAt(body, paths.arguments.slice(0, -1)));
    // Models mix up the two usual keys, and leave out empty arguments.
    const given = valueAt(body, paths.arguments) ?? holder.arguments ?? holder.parameters;
    const values = argumentsIn(given ?? (Object.keys(holder).length === 1 ? {} : undefined), dialect);
    if (typeof name !== "string" || !name || !values) return undefined;
    return { name, arguments: values, ...(typeof id === "string" && { id }) };
  }

  /** Where the template prints only an id, the name is in it. */
  private nameIn(id = ""): string | undefined {
    const names = this.toolbox.names.filter((name) => id.includes(name)).sort((a, b) => b.length - a.length);
    return names[0] ?? /\.(.+):\d+$/.exec(id)?.[1];
  }

  private callEnds(cursor: Cursor): boolean {
    const { run, close } = this.format;
    const { core, parameters } = run.item;
    const { at, words } = cursor;
    const another = (rest: Sequence = []): boolean =>
      !!run.separator && cursor.matchAll(run.separator, [...core, ...rest]);
    const ends = another(parameters?.lead) || cursor.match(close) || another(parameters?.empty);
    Object.assign(cursor, { at, words });
    return ends;
  }

  private readCall(cursor: Cursor): ParsedCall | undefined {
    const { core, dialect, parameters } = this.format.run.item;
    let found: Partial<ParsedCall> | undefined;
    cursor.words = {};
    const readObject = (part: Arguments | Body): boolean => {
      found =
        part.kind === "body"
          ? this.readBody(cursor, part)
          : { arguments: argumentsIn(readValue(cursor, dialect), dialect) };
      return found?.arguments !== undefined;
    };
    if (!cursor.match(core, readObject)) return undefined;
    const id = found?.id ?? cursor.words.id;
    const name = found?.name ?? cursor.words.name ?? this.nameIn(id);
    if (!name) return undefined;
    const values = parameters
      ? new ParameterReader(cursor, parameters, this.toolbox, () => this.callEnds(cursor)).read(name)
      : found?.arguments;
    return values && { id, name, arguments: values };
  }

  /** With no word of the template's around it, only a tool's name tells a call from an answer in JSON or code. */
  private needsKnownName(opener: Sequence): boolean {
    const { core, parameters } = this.format.run.item;
    return !this.anyName && !/\p{L}/u.test(literalText([...opener, ...core, ...(parameters?.lead ?? [])]));
  }

  read(cursor: Cursor, opener: Sequence): ParsedCall[] | undefined {
    const { run, close } = this.format;
    const names = this.needsKnownName(opener) ? this.toolbox.names : undefined;
    const after = (start: Sequence | undefined): ParsedCall | undefined =>
      cursor.attempt(() => {
        const call = start && cursor.match(start) ? this.readCall(cursor) : undefined;
        return call && (!names || names.includes(call.name)) ? call : undefined;
      });
    if (names?.length === 0) return undefined;
    return cursor.attempt(() => {
      const calls: ParsedCall[] = [];
      for (let call = after(opener); call; call = after(run.separator)) calls.push(call);
      return calls.length && cursor.match(close) ? calls : undefined;
    });
  }

  /** A call whose name stands in the turn's header. Models put the parts of such a header in other orders. */
  readInHeader(cursor: Cursor): ParsedCall[] | undefined {
    const { core, dialect } = this.format.run.item;
    const address = this.format.open.accepted.options.find((opener) => /^\s*\w+=[\w.]*$/.test(literalText(opener)));
    if (!address || core.at(-1)?.kind !== "arguments") return undefined;
    const skipUntil = <T>(read: () => T): T | undefined => {
      for (let count = 0; count < HEADER_PARTS; count++) {
        const found = read();
        if (found) return found;
        cursor.hitEnd ||= /^\s*<[^<>\s]{0,64}$/.test(cursor.text.slice(cursor.at, cursor.at + 80));
        if (!cursor.take(HEADER_PART)) break;
      }
      return undefined;
    };
    return cursor.attempt(() => {
      if (!skipUntil(() => cursor.match([...address, { kind: "field", holds: "name" }]))) return undefined;
      const values = skipUntil(() => cursor.attempt(() => argumentsIn(readValue(cursor, dialect), dialect)));
      if (values) cursor.match(this.format.close);
      return values && [{ name: cursor.words.name ?? "", arguments: values }];
    });
  }
}
