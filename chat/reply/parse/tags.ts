// Lists and objects that are written as nested tags.

import type { Dialect } from "../format/tree.ts";
import type { Schema } from "../schema.ts";
import type { Cursor } from "./cursor.ts";
import { MAX_DEPTH, NOTHING, type Value, whole } from "./values.ts";

type Tags = NonNullable<Dialect["tags"]>;

/** Text between tags. An empty list or object has no tags inside, so only the schema tells it from empty text. */
export function leafOf(text: string, schema: Schema): Value {
  const { types } = schema;
  if (text || types.includes("string")) return schema.read(text);
  return whole(types.includes("array") ? "[]" : types.includes("object") ? "{}" : '""');
}

/** Reads a member's value and its closing tag. */
function readMember(cursor: Cursor, tags: Tags, key: string, schema: Schema, depth: number): Value {
  const closes = (): boolean => cursor.attempt(() => cursor.match(tags.close) && cursor.words.key === key);
  const { at } = cursor;
  const nested = readTags(cursor, tags, schema, depth + 1);
  if (nested) return !nested.isWhole || closes() ? nested : { json: nested.json };
  const open = cursor.hitEnd ? undefined : { at, ends: [tags.close], isUnsure: !schema.isText };
  const [end] = cursor.seek([tags.close], closes) ?? [];
  if (end === undefined) return { json: "", open };
  return leafOf(cursor.spell(cursor.text.slice(at, end)), schema);
}

/** Undefined where no list or object starts. */
export function readTags(cursor: Cursor, tags: Tags, schema: Schema, depth = 0): Value | undefined {
  if (schema.isText || !cursor.match(tags.open)) return undefined;
  if (depth > MAX_DEPTH) return NOTHING;
  const isList = cursor.words.key === tags.item && (schema.types.includes("array") || !schema.types.includes("object"));
  let json = "";
  do {
    const key = cursor.words.key as string;
    const member = readMember(cursor, tags, key, schema.at(key), depth);
    json += (json ? ", " : isList ? "[" : "{") + (isList ? "" : `${JSON.stringify(key)}: `) + member.json;
    if (!member.isWhole) return { json, open: member.open };
  } while (cursor.match(tags.open));
  return cursor.peek(() => cursor.match(tags.close)) ? whole(json + (isList ? "]" : "}")) : { json };
}
