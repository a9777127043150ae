// Parquet's values as JSON. Only the schema knows that a 1 is the float 1.0, or that a null only fills a struct.
import type { ParquetParsers, SchemaElement, SchemaTree } from "hyparquet";
import { DEFAULT_PARSERS } from "hyparquet/src/convert.js";
import { isListLike, isMapLike } from "hyparquet/src/schema.js";
import { stringifyJson } from "../../runtime/json/dump.ts";
import { float } from "../../runtime/values/numbers.ts";
import { bufferOf, dateOf, holdsArguments, timestampOf, writeAny } from "./column-values.ts";

type JsonWriter = (value: unknown) => string;
type Struct = Record<string, unknown>;

/** hyparquet's settings for the values that `rowWriter` takes. */
export const EXACT_READING: { utf8: boolean; parsers: ParquetParsers } = {
  utf8: false,
  parsers: {
    ...DEFAULT_PARSERS,
    jsonFromBytes: (bytes) => bytes && bufferOf(bytes).toString(),
    dateFromDays: dateOf,
    timestampFromMilliseconds: timestampOf(3),
    timestampFromMicroseconds: timestampOf(6),
    timestampFromNanoseconds: timestampOf(9),
  },
};

function writeDecimal(value: unknown, scale: number): string {
  const integer =
    value instanceof Uint8Array
      ? BigInt.asIntN(value.length * 8, BigInt(`0x0${bufferOf(value).toString("hex")}`))
      : BigInt(value as number);
  return scale ? `${integer}e${-scale}` : String(integer);
}

function leafWriter({ type, converted_type, logical_type }: SchemaElement): JsonWriter {
  if (converted_type === "JSON") return (text) => text as string;
  if (logical_type?.type === "DECIMAL") return (value) => writeDecimal(value, logical_type.scale);
  const isFloat = type === "DOUBLE" || type === "FLOAT" || logical_type?.type === "FLOAT16";
  return isFloat ? (value) => stringifyJson(float(value as number)) : writeAny;
}

/**
 * Every struct of a column has all the fields that any of them has, with null for those it lacked. Templates ask
 * `"tool_calls" in message`, so these are left out. Among a call's arguments, the tool's schema decides later.
 */
function structWriter({ children }: SchemaTree, keepsNull: boolean): JsonWriter {
  const names = children.map(({ element }) => element.name);
  const fields = children.map((child) => {
    const { name } = child.element;
    return {
      name,
      key: `${JSON.stringify(name)}:`,
      write: fieldWriter(child, keepsNull || holdsArguments(name, names)),
    };
  });
  return (struct) => {
    let members = "";
    for (const { name, key, write } of fields) {
      const value = (struct as Struct)[name];
      if (value != null || keepsNull) members += (members && ",") + key + write(value);
    }
    return `{${members}}`;
  };
}

/** This follows the way that hyparquet assembles a value. `wrapper` is the middle level of a list. */
function valueWriter(node: SchemaTree, keepsNull: boolean, wrapper: boolean): JsonWriter {
  const { children, element } = node;
  if (!children.length) return leafWriter(element);
  if (wrapper && children.length === 1) return fieldWriter(children[0], keepsNull);
  if (isListLike(node)) return fieldWriter(children[0], keepsNull, true);
  if (isMapLike(node)) {
    const write = fieldWriter(children[0].children[1], keepsNull);
    return (map) =>
      `{${Object.entries(map as Struct).map(([key, value]) => `${JSON.stringify(key)}:${write(value)}`)}}`;
  }
  return element.logical_type?.type === "VARIANT" ? writeAny : structWriter(node, keepsNull);
}

function fieldWriter(node: SchemaTree, keepsNull: boolean, wrapper = false): JsonWriter {
  const write = valueWriter(node, keepsNull, wrapper);
  if (node.element.repetition_type === "REPEATED") return (items) => `[${Array.from(items as unknown[], write)}]`;
  return (value) => (value == null ? "null" : write(value));
}

export function rowWriter(schema: SchemaTree): JsonWriter {
  return structWriter(schema, false);
}
