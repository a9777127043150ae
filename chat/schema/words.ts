// The words of a schema, which a model must see: its names, descriptions and enum values.
import { stringifyJson } from "../../runtime/json/dump.ts";
import { type Fields, fieldsOf, viewOf } from "../../runtime/values/fields.ts";
import { isDict } from "../../runtime/values/kinds.ts";
import { listOf, typeOf } from "./schema.ts";

/** The keywords that hold a schema or a list of them, and those that hold schemas by name. */
const HOLDS_SCHEMAS =
  /^((any|one|all)Of|(prefix|additional)?items|additionalProperties|propertyNames|contains|not|if|then|else)$/i;
const HOLDS_NAMED = /^((pattern)?properties|\$defs|definitions|dependentSchemas)$/i;

export const mapFields = (dict: unknown, change: (value: unknown, key: string) => unknown): Fields =>
  Object.fromEntries(Object.entries(fieldsOf(dict)).map(([key, value]) => [key, change(value, key)]));

/** A copy in which each schema directly within is changed. `name` is given for those that have one. */
export function mapInner(schema: unknown, change: (inner: unknown, name?: string) => unknown): Fields {
  return mapFields(schema, (value, key) => {
    if (HOLDS_NAMED.test(key) && isDict(value)) return mapFields(value, change);
    if (!HOLDS_SCHEMAS.test(key)) return value;
    return Array.isArray(value) ? value.map((inner) => change(inner)) : isDict(value) ? change(value) : value;
  });
}

/** A copy in which each word is changed. A word is a text that isn't blank, or a number. */
export function mapWords(schema: unknown, change: (word: unknown) => unknown): unknown {
  if (!isDict(schema)) return schema;
  const changed = (value: unknown): unknown => {
    if (Array.isArray(value)) return value.map(changed);
    if (isDict(value)) return mapFields(value, changed);
    return typeOf(value) === "number" || (typeof value === "string" && value.trim()) ? change(value) : value;
  };
  const copy = mapInner(schema, (inner) => mapWords(inner, change));
  for (const key of ["description", "enum", "const"]) if (key in copy) copy[key] = changed(copy[key]);
  if (!isDict(copy.properties)) return copy;
  const names = mapFields(copy.properties, (_, name) => changed(name));
  copy.properties = Object.fromEntries(Object.entries(copy.properties).map(([name, inner]) => [names[name], inner]));
  if (Array.isArray(copy.required)) copy.required = copy.required.map((name) => names[name] ?? name);
  return copy;
}

export const spelt = (word: unknown): string => (typeof word === "string" ? word : stringifyJson(word, false));

/** The distinct texts that aren't empty, as one. */
export const joined = (texts: unknown[], joint = " "): string => [...new Set(texts)].filter(Boolean).join(joint);

/** A simplified schema in one plain line, such as `array of {port?: string one of Oban | Wick (Where to call.)}`. */
export function outlineOf(schema: unknown): string {
  const { type, nullable, title, description, enum: values, properties, required, ...rest } = viewOf(schema);
  const member = ([name, inner]: [string, unknown]): string =>
    `${name}${listOf(required).includes(name) ? "" : "?"}: ${outlineOf(inner)}`;
  const members = Object.entries(viewOf(properties)).map(member).join(", ");
  const told = Object.entries(mapInner(rest, outlineOf)).map(([key, value]) => {
    if (key.endsWith("Of")) return listOf(value).join(" or ");
    if (Array.isArray(value) && HOLDS_SCHEMAS.test(key)) return `[${value.join(", ")}]`;
    const isSchema = HOLDS_SCHEMAS.test(key);
    if (value === null || (isSchema && typeof value !== "string")) return "";
    return `${key === "items" ? "of" : key} ${isSchema ? value : stringifyJson(value, false)}`;
  });
  return joined([
    !rest.anyOf && !rest.oneOf && !members && type,
    values && `one of ${listOf(values).map(spelt).join(" | ")}`,
    members && `{${members}}`,
    ...told,
    nullable && "or null",
    description && `(${description})`,
  ]);
}
