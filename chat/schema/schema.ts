// Reads a JSON Schema's references, unions and types, for prompts, the reply parser and the grammar. Nothing here throws.
import { type Fields, viewOf } from "../../runtime/values/fields.ts";
import { isDict, isNumber } from "../../runtime/values/kinds.ts";

export type JsonType = "string" | "number" | "boolean" | "null" | "array" | "object";

/** The caller's schema for each one that `adapt` rewrote. A reply is read and constrained by the caller's. */
export const originals: WeakMap<object, unknown> = new WeakMap();
export const originalOf = (schema: unknown): unknown => originals.get(schema as object) ?? schema;

/** Schemas made from Python functions often keep Python's names. */
const PYTHON_TYPES = new Map(
  Object.entries({ str: "string", int: "integer", float: "number", bool: "boolean", list: "array", dict: "object" }),
);

export const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);

export function typeOf(value: unknown): JsonType {
  if (typeof value === "string" || typeof value === "boolean") return typeof value as JsonType;
  return isNumber(value) ? "number" : Array.isArray(value) ? "array" : isDict(value) ? "object" : "null";
}

/** The names in a schema's `type`, which is one name, a list, or names with "|" between them. */
export function typeNamesOf({ type }: Fields): string[] {
  const names = [type].flat().flatMap((name) => (typeof name === "string" ? name.toLowerCase().split(/ ?\| ?/) : []));
  return names.map((name) => PYTHON_TYPES.get(name) ?? name);
}

/** The values of `enum` and `const`. */
export const valuesOf = (schema: Fields): unknown[] => [
  ...listOf(schema.enum),
  ...(schema.const === undefined ? [] : [schema.const]),
];

/** The schemas of an array's first items, and of the others. Draft 7 has other names for both. */
export const itemsOf = ({ items, prefixItems, additionalItems }: Fields): { prefix: unknown[]; rest: unknown } =>
  Array.isArray(items) ? { prefix: items, rest: additionalItems } : { prefix: listOf(prefixItems), rest: items };

function memberOf(holder: unknown, key: string): unknown {
  if (holder instanceof Map) return holder.get(key);
  return holder && Object.hasOwn(holder, key) ? (holder as Fields)[key] : undefined;
}

/** A "%" that starts no escape stands for itself. */
const decoded = (step: string): string =>
  new URLSearchParams(`k=${step.replace(/[+&]/g, encodeURIComponent)}`).get("k") as string;

/** What a `$ref` points to, or undefined if that is not within `root`. */
export function referredBy(root: unknown, reference: unknown): unknown {
  const [start, ...steps] = typeof reference === "string" ? reference.split("/") : [];
  return steps.reduce(
    (place, step) =>
      memberOf(place, decoded(step).replaceAll("~1", "/").replaceAll("~0", "~")) ?? memberOf(place, step),
    start === "#" ? root : undefined,
  );
}

/** What may stand at one place in a tool's arguments. It meets each schema once, so references can't loop or multiply. */
export class Schema {
  readonly #root: unknown;
  /** The schemas of this place, and those that they refer to or are made of. */
  readonly #parts: Fields[];
  /** A streamed call is read again for each piece, so what it asks is kept. */
  readonly #inner = new Map<string, this>();
  #types: string[] | undefined;

  constructor(root: unknown, schemas: unknown[] = [originalOf(root)]) {
    this.#root = originalOf(root);
    const found = new Set(schemas);
    for (const schema of found) {
      const { $ref, anyOf, oneOf, allOf } = viewOf(schema);
      found.add(referredBy(this.#root, $ref));
      for (const part of [anyOf, oneOf, allOf].flatMap(listOf)) found.add(part);
    }
    this.#parts = [...found].map(viewOf);
  }

  has(key: string): boolean {
    return this.#parts.some(({ properties }) => memberOf(properties, key) !== undefined);
  }

  /** The schema of a property, or else of an item. */
  at(key: string): this {
    const known = this.#inner.get(key);
    if (known) return known;
    const inner = this.#parts.flatMap((part) => {
      const { prefix, rest } = itemsOf(part);
      return [memberOf(part.properties, key) ?? rest ?? part.additionalProperties, ...prefix];
    });
    return this.#inner.set(key, Reflect.construct(this.constructor, [this.#root, inner])).get(key) as this;
  }

  /** The JSON types that a value may have; none if the schema doesn't say. */
  get types(): string[] {
    this.#types ??= this.#parts.flatMap((part) => [
      ...typeNamesOf(part).map((name) => (name === "integer" ? "number" : name)),
      ...valuesOf(part).map(typeOf),
      ...(part.nullable ? ["null"] : []),
    ]);
    return this.#types;
  }

  get isText(): boolean {
    const { types } = this;
    return types.length > 0 && types.every((type) => type === "string");
  }
}
