// Reading the fields of users' rows, with errors that name the field.

import type { Message } from "../runtime/chat/request.ts";
import { parseJson } from "../runtime/json/parse.ts";
import { isDict, isNumber } from "../runtime/values/kinds.ts";
import { describeFailure } from "../sources/failure.ts";

export type Fields = Record<string, unknown>;

function kindOf(value: unknown): string {
  if (value == null) return value === null ? "null" : "missing";
  if (typeof value === "string") return "text";
  if (typeof value === "boolean") return String(value);
  return Array.isArray(value) ? "a list" : isNumber(value) ? "a number" : "an object";
}

export function mustBe(what: string, name: string, value: unknown): never {
  throw new Error(`${name} must be ${what}, but is ${kindOf(value)}`);
}

/** `parseJson` gives a Map for an object with a key such as "1". */
export function expectObject(value: unknown, name: string): Fields {
  if (!isDict(value)) mustBe("an object", name, value);
  return value instanceof Map ? Object.fromEntries(value) : value;
}

export function expectText(value: unknown, name: string): string {
  return typeof value === "string" ? value : mustBe("text", name, value);
}

/** Datasets often store what is nested as JSON in a string, since a column has one type. An empty one is null. */
export function parseIfText(value: unknown, name: string): unknown {
  if (typeof value !== "string") return value;
  try {
    return value.trim() ? parseJson(value, name) : null;
  } catch (cause) {
    throw new Error(`${name} is text, but not JSON: ${describeFailure(cause)}`, { cause });
  }
}

export function expectList(value: unknown, name: string): unknown[] {
  const list = parseIfText(value, name);
  return Array.isArray(list) ? list : mustBe("a list", name, value);
}

/** The message for a row's `system` column, if it has any text. */
export function systemMessages(system: unknown): Message[] {
  return system == null || system === "" ? [] : [{ role: "system", content: expectText(system, "system") }];
}
