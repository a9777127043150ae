// Where a format writes 12345 and "12345" alike, the tool's schema says which is meant.
import { isDict } from "../../runtime/values/kinds.ts";
import { type Fields, fieldsOf } from "../probe/prober.ts";
import { functionOf } from "../probe/tools.ts";
import { PYTHON, valueIn } from "./values.ts";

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

/** The schema and those that it refers to or is made of. */
function alternativesOf(schema: unknown, root: Fields): Fields[] {
  const found = new Set([schema]);
  for (const one of found) {
    const { $ref, anyOf, oneOf, allOf } = fieldsOf(one);
    const path = typeof $ref === "string" ? $ref.split("/").slice(1) : [];
    const referred = path.length ? path.reduce<unknown>((place, key) => fieldsOf(place)[key], root) : undefined;
    for (const inner of [referred, anyOf, oneOf, allOf].flatMap(listOf)) found.add(inner);
  }
  return [...found].map(fieldsOf);
}

/** The tools that a request offers. */
export class Toolbox {
  private readonly parameters = new Map<string, Fields>();

  constructor(tools: unknown) {
    for (const { name, parameters, input_schema } of listOf(tools).filter(isDict).map(functionOf)) {
      if (typeof name === "string") this.parameters.set(name, fieldsOf(parameters ?? input_schema));
    }
  }

  get names(): string[] {
    return [...this.parameters.keys()];
  }

  /** The JSON types that a parameter may have; none if the schema doesn't say. */
  private typesOf(tool: string, key: string): string[] {
    const root = this.parameters.get(tool) ?? {};
    const schemas = alternativesOf(root, root).flatMap(({ properties }) =>
      alternativesOf(fieldsOf(properties)[key], root),
    );
    return schemas.flatMap((schema) => [
      ...listOf(schema.type).map((type) => TYPE_NAMES.get(`${type}`.toLowerCase()) ?? `${type}`.toLowerCase()),
      ...[...listOf(schema.enum), ...("const" in schema ? [schema.const] : [])].map(typeOf),
      ...(schema.nullable ? ["null"] : []),
    ]);
  }

  /** A value that was written with no quotes. It stays text if it can be text and spells no other type that it may have. */
  valueOf(tool: string, key: string, text: string): unknown {
    const types = this.typesOf(tool, key);
    const value = valueIn(text, PYTHON);
    if (value === undefined || typeof value === "string") return text;
    return types.includes("string") && !types.includes(typeOf(value)) ? text : value;
  }
}
