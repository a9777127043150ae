// Where a format writes 12345 and "12345" alike, the tool's schema says which is meant.

import { type Fields, fieldsOf } from "../../runtime/values/fields.ts";
import { isDict } from "../../runtime/values/kinds.ts";
import { functionOf } from "../model/tools.ts";
import { dataOf, jsonIn, PYTHON, stringOf, type Value } from "./parse/values.ts";

/** Schemas made from Python functions often keep Python's names. */
const TYPE_NAMES = new Map(
  Object.entries({
    str: "string",
    integer: "number",
    int: "number",
    float: "number",
    bool: "boolean",
    list: "array",
    dict: "object",
  }),
);

function typeOf(value: unknown): string {
  if (typeof value === "bigint" || value instanceof Number) return "number";
  return value === null ? "null" : Array.isArray(value) ? "array" : typeof value;
}

const listOf = (value: unknown): unknown[] => (value === undefined ? [] : [value].flat());

/** What the schemas at one place in a tool's arguments allow. */
export class Schema {
  /** Those schemas, and those that they refer to or are made of. */
  private readonly alternatives: Fields[];

  constructor(
    private readonly root: Fields,
    given: unknown[] = [root],
  ) {
    const found = new Set(given);
    for (const one of found) {
      const { $ref, anyOf, oneOf, allOf } = fieldsOf(one);
      const path = typeof $ref === "string" ? $ref.split("/").slice(1) : [];
      const referred = path.length ? path.reduce<unknown>((place, key) => fieldsOf(place)[key], root) : undefined;
      for (const inner of [referred, anyOf, oneOf, allOf].flatMap(listOf)) found.add(inner);
    }
    this.alternatives = [...found].map(fieldsOf);
  }

  has(key: string): boolean {
    return this.alternatives.some(({ properties }) => Object.hasOwn(fieldsOf(properties), key));
  }

  /** Of a property, or else of an item. */
  at(key: string): Schema {
    const inner = (one: Fields): unknown => fieldsOf(one.properties)[key] ?? one.items ?? one.additionalProperties;
    return new Schema(this.root, this.alternatives.map(inner));
  }

  /** The JSON types that a value may have; none if the schema doesn't say. */
  get types(): string[] {
    return this.alternatives.flatMap((schema) => [
      ...listOf(schema.type).map((type) => TYPE_NAMES.get(`${type}`.toLowerCase()) ?? `${type}`.toLowerCase()),
      ...[...listOf(schema.enum), ...("const" in schema ? [schema.const] : [])].map(typeOf),
      ...(schema.nullable ? ["null"] : []),
    ]);
  }

  get isText(): boolean {
    const { types } = this;
    return types.length > 0 && types.every((type) => type === "string");
  }

  /** A value that was written with no quotes. It stays text if it can be text and spells no other type that it may have. */
  read(text: string): Value {
    const { types } = this;
    const value = jsonIn(text, PYTHON);
    const type = value.isWhole ? typeOf(dataOf(value)) : "string";
    return type === "string" || (types.includes("string") && !types.includes(type)) ? stringOf(text) : value;
  }
}

/** The parameters of each tool that a request offers, by name. */
export function schemasOf(tools: unknown): Map<string, Fields> {
  const functions = listOf(tools).filter(isDict).map(functionOf);
  return new Map(
    functions.flatMap(({ name, parameters, input_schema }) =>
      typeof name === "string" ? [[name, fieldsOf(parameters ?? input_schema)]] : [],
    ),
  );
}
