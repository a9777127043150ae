import { isDeepStrictEqual } from "node:util";
import { parseJson } from "../runtime/json/parse.ts";
import { fieldsOf } from "../runtime/values/fields.ts";
import { isDict } from "../runtime/values/kinds.ts";
import { decodeText } from "../sources/text.ts";
import { ApiError, badField } from "./api-error.ts";

export type Body = Record<string, unknown>;

/** Tools and formats become a grammar, which takes far more time for each value than a prompt does. */
const SCHEMA_FIELDS = ["tools", "response_format", "text", "output_config", "output_format"];
const MOST_SCHEMA_VALUES = 100_000;

function hasMoreValues(root: unknown, most: number): boolean {
  const found = [root];
  for (const value of found) {
    if (typeof value !== "object" || value === null) continue;
    for (const inner of Array.isArray(value) || value instanceof Map ? value.values() : Object.values(value))
      if (found.push(inner) > most) return true;
  }
  return false;
}

export function readBody(bytes: ArrayBuffer): Body {
  let value: unknown;
  try {
    value = parseJson(decodeText(new Uint8Array(bytes), "The body"), "body");
  } catch (error) {
    throw new ApiError(400, (error as Error).message, { code: "invalid_json" });
  }
  if (!isDict(value)) throw new ApiError(400, 'The body must be a JSON object, such as {"messages": [...]}');
  const body = fieldsOf(value);
  const large = SCHEMA_FIELDS.find((field) => hasMoreValues(body[field], MOST_SCHEMA_VALUES));
  return large ? badField(large, `has over ${MOST_SCHEMA_VALUES} JSON values`, "too_large") : body;
}

export function readFlag(body: Body, name: string, ifAbsent = false): boolean {
  const value = body[name] ?? ifAbsent;
  return typeof value === "boolean" ? value : badField(name, "must be true or false");
}

export function readObject(body: Body, name: string): Body {
  return body[name] == null || isDict(body[name]) ? fieldsOf(body[name]) : badField(name, "must be an object");
}

/** A body's `1.0` is kept apart from `1` for the template's sake. */
export const unboxed = (value: unknown): unknown => (value instanceof Number ? Number(value) : value);

/** A part of a body, in the values that `JSON.stringify` can write. */
export function plainJson(value: object): object {
  const plain = (_: string, inner: unknown): unknown =>
    inner instanceof Map ? fieldsOf(inner) : typeof inner === "bigint" ? Number(inner) : inner;
  return JSON.parse(JSON.stringify(value, plain));
}

export const isTokenId = (value: unknown): value is number => Number.isSafeInteger(value) && (value as number) >= 0;

export function withoutNulls(fields: Body): Body {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value != null));
}

/** A field that would change the reply. Clients often send it with a `neutral` value, which changes nothing. */
export interface Unsupported {
  neutral?: unknown[];
  reason: string;
}

export function refuseUnsupported(body: Body, fields: Record<string, Unsupported>): void {
  for (const [field, { neutral = [], reason }] of Object.entries(fields)) {
    const value = unboxed(body[field]);
    if (value != null && !neutral.some((one) => isDeepStrictEqual(one, value)))
      badField(field, `is not supported: ${reason}`, "unsupported");
  }
}
