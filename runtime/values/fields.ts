// A request's dicts are plain objects or Maps. Code that reads their fields by name sees both as plain objects.
import { dictPairs } from "./dict.ts";
import { isDict } from "./kinds.ts";

export type Fields = Record<string, unknown>;

/** A plain copy of a dict of either kind; anything else has no fields. */
export function fieldsOf(value: unknown): Fields {
  if (value instanceof Map) return Object.fromEntries(dictPairs(value));
  const fields: Fields = isDict(value) ? { ...value } : {};
  for (const key in fields) if (fields[key] === undefined) delete fields[key];
  return fields;
}

/** `fieldsOf` for code that only reads, which saves the copy. */
export function viewOf(value: unknown): Readonly<Fields> {
  return isDict(value) && !(value instanceof Map) ? (value as Fields) : fieldsOf(value);
}
