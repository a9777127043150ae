// Reads one tool call.

import type { Arguments, Body, Call, Dialect } from "../format/tree.ts";
import { type ToolSchema, toolSchemaOf } from "../schema.ts";
import type { Cursor } from "./cursor.ts";
import { type CallEnds, ParameterReader } from "./parameters.ts";
import { unwrapped } from "./recoveries.ts";
import { NOTHING, objectIn, readJson, textOf, type Value, whole } from "./values.ts";

/** A call whose name is known. Its arguments may not be whole. */
export interface ParsedCall {
  id?: string;
  name: string;
  arguments: Value;
}

const valueAt = (value: Value, path: string[]): Value | undefined =>
  path.reduce<Value | undefined>((place, key) => place?.members?.get(key), value);

function readBody(cursor: Cursor, { paths }: Body, dialect: Dialect): Partial<ParsedCall> {
  const body = cursor.peek(() => cursor.accept("{")) ? readJson(cursor, dialect) : NOTHING;
  const holder = valueAt(body, paths.arguments.slice(0, -1))?.members;
  // Models mix up the two usual keys, and leave out empty arguments.
  const given = valueAt(body, paths.arguments) ?? holder?.get("arguments") ?? holder?.get("parameters");
  const isEmpty = body.isWhole && !given && holder?.size === 1;
  const values = isEmpty ? whole("{}") : objectIn(given ?? NOTHING, dialect);
  return {
    name: textOf(valueAt(body, paths.name)),
    id: paths.id && textOf(valueAt(body, paths.id)),
    arguments: { ...values, isWhole: values.isWhole && body.isWhole },
  };
}

/** The longest of the tools' names that a call's id holds. */
function nameIn(id: string, tools: Map<string, ToolSchema>): string | undefined {
  const names = [...tools.keys()].filter((name) => id.includes(name)).sort((a, b) => b.length - a.length);
  return names[0] ?? /\.(.+):\d+$/.exec(id)?.[1];
}

/** In a lenient dialect, parts of the core may be missing. The cursor is left anywhere unless the arguments are whole. */
export function readCall(
  cursor: Cursor,
  { core, dialect, parameters }: Call,
  tools: Map<string, ToolSchema>,
  { allows, callEnds }: { allows(name: string): boolean; callEnds: CallEnds },
): ParsedCall | undefined {
  const { isLenient } = dialect;
  const expectKeysOf = (name = ""): void => {
    cursor.oddKeys = tools.get(name)?.oddKeys ?? [];
  };
  let found: Partial<ParsedCall> = {};
  cursor.words = {};
  const readObject = (part: Arguments | Body): boolean => {
    expectKeysOf(cursor.words.name);
    found =
      part.kind === "body"
        ? readBody(cursor, part, dialect)
        : { arguments: objectIn(readJson(cursor, dialect), dialect) };
    found = { ...found, name: found.name ?? cursor.words.name, id: found.id ?? cursor.words.id };
    return !!found.arguments?.isWhole;
  };
  if (isLenient) cursor.matchSome(core, readObject);
  const isRead = isLenient || cursor.match(core, readObject);
  const { words } = cursor;
  const id = found.id ?? words.id;
  const written = found.name ?? words.name;
  // Where the template prints only an id, or a name and a number, models spell it in many ways.
  const isNumbered = isLenient && core.some((part) => part.kind === "field" && part.holds === "index");
  const name = written && !isNumbered ? written : nameIn(written ?? id ?? "", tools);
  if (!name || !allows(name) || (parameters && !isRead)) return undefined;
  const { schema } = tools.get(name) ?? toolSchemaOf({});
  expectKeysOf(name);
  const given = parameters
    ? new ParameterReader(cursor, parameters, schema, callEnds).read(isLenient)
    : found.arguments;
  const values = given && tools.has(name) ? unwrapped(cursor, given, name, schema) : given;
  // Until something follows it, the name may go on.
  return values && (values.json || core[0].kind === "body")
    ? { id, name, arguments: { ...values, isWhole: isRead && values.isWhole } }
    : undefined;
}
