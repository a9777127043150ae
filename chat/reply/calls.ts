// Reads a run of tool calls.
import { isDict } from "../../runtime/values/kinds.ts";
import { type Fields, fieldsOf } from "../probe/prober.ts";
import type { Cursor } from "./cursor.ts";
import { type ParameterFormat, ParameterReader } from "./parameters.ts";
import { HOLE } from "./pattern.ts";
import type { Toolbox } from "./schema.ts";
import { type Dialect, readValue, valueIn } from "./values.ts";

/** Where a body keeps each part of a call. */
export interface BodyPaths {
  name: string[];
  arguments: string[];
  id?: string[];
}

/** A run of calls is an opener, a core for each call with `between` between them, and `close`. */
export interface CallFormat {
  /** The openers that can start a reply, or follow its reasoning. */
  first: string[];
  /** Those that can follow its text. */
  later: string[];
  core: string;
  between?: string;
  close: string;
  dialect: Dialect;
  body?: BodyPaths;
  /** Present where the arguments follow the core one by one. */
  parameters?: ParameterFormat;
}

export interface Call {
  id?: string;
  name: string;
  arguments: Fields;
}

/** Up to a few markers and words. */
const HEADER_PART = /\s*(?:<[^<>\s]{1,64}>|\w{1,32})/y;
const HEADER_PARTS = 6;

const valueAt = (value: unknown, path: string[]): unknown =>
  path.reduce((place, key) => (isDict(place) && Object.hasOwn(place, key) ? (place as Fields)[key] : undefined), value);

export function argumentsIn(value: unknown, dialect: Dialect): Fields | undefined {
  const parsed = typeof value === "string" ? valueIn(value, dialect) : value;
  return isDict(parsed) ? (parsed as Fields) : undefined;
}

export class CallReader {
  constructor(
    private readonly format: CallFormat,
    private readonly toolbox: Toolbox,
    /** Whether the request is unknown, so that any name may be a tool's. */
    private readonly anyName: boolean,
  ) {}

  private readBody(cursor: Cursor, paths: BodyPaths): Call | undefined {
    const { dialect } = this.format;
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
    const { between, core, close } = this.format;
    const { at, words } = cursor;
    const another = between !== undefined && cursor.match(between + core + this.format.parameters?.lead);
    const ends =
      another ||
      cursor.match(close) ||
      (between !== undefined && cursor.match(between + core + this.format.parameters?.empty));
    Object.assign(cursor, { at, words });
    return ends;
  }

  private readCall(cursor: Cursor): Call | undefined {
    const { core, body, dialect, parameters } = this.format;
    let found: Partial<Call> | undefined;
    cursor.words = {};
    const readHole = (hole: string): boolean => {
      found =
        hole === HOLE.body
          ? this.readBody(cursor, body as BodyPaths)
          : { arguments: argumentsIn(readValue(cursor, dialect), dialect) };
      return found?.arguments !== undefined;
    };
    if (!cursor.match(core, readHole)) return undefined;
    const id = found?.id ?? cursor.words[HOLE.id];
    const name = found?.name ?? cursor.words[HOLE.name] ?? this.nameIn(id);
    if (!name) return undefined;
    const values = parameters
      ? new ParameterReader(cursor, parameters, this.toolbox, () => this.callEnds(cursor)).read(name)
      : found?.arguments;
    return values && { id, name, arguments: values };
  }

  /** With no word of the template's around it, only a tool's name tells a call from an answer in JSON or code. */
  private needsKnownName(opener: string): boolean {
    return !this.anyName && !/\p{L}/u.test(opener + this.format.core + (this.format.parameters?.lead ?? ""));
  }

  read(cursor: Cursor, opener: string): Call[] | undefined {
    const { between, close } = this.format;
    const names = this.needsKnownName(opener) ? this.toolbox.names : undefined;
    const after = (pattern: string | undefined): Call | undefined =>
      cursor.attempt(() => {
        const call = pattern !== undefined && cursor.match(pattern) ? this.readCall(cursor) : undefined;
        return call && (!names || names.includes(call.name)) ? call : undefined;
      });
    if (names?.length === 0) return undefined;
    return cursor.attempt(() => {
      const calls: Call[] = [];
      for (let call = after(opener); call; call = after(between)) calls.push(call);
      return calls.length && cursor.match(close) ? calls : undefined;
    });
  }

  /** A call whose name stands in the turn's header. Models put the parts of such a header in other orders. */
  readInHeader(cursor: Cursor): Call[] | undefined {
    const { first, core, dialect } = this.format;
    const address = first.find((opener) => /^\s*\w+=[\w.]*$/.test(opener));
    if (!address || !core.endsWith(HOLE.object)) return undefined;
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
      if (!skipUntil(() => cursor.match(address + HOLE.name))) return undefined;
      const values = skipUntil(() => cursor.attempt(() => argumentsIn(readValue(cursor, dialect), dialect)));
      if (values) cursor.match(this.format.close);
      return values && [{ name: cursor.words[HOLE.name], arguments: values }];
    });
  }
}
