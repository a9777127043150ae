// Reading the fields of users' rows, with errors that name the field.

import type { Message, Request } from "../runtime/chat/request.ts";
import { parseJson } from "../runtime/json/parse.ts";
import type { Fields } from "../runtime/values/fields.ts";
import { isDict, isNumber } from "../runtime/values/kinds.ts";
import { describeFailure } from "../sources/failure.ts";

const LISTED_COLUMNS = 12;

/** On a request whose messages the row has under another name: that of the field of a message, such as ".content". */
export const FIELD_NAME: unique symbol = Symbol();
export type FieldName = (index: number, field: string) => string;

/** An error about a request, naming the row's own fields. `added` messages were put before those of `request`. */
export function inRowTerms(report: string, request: Request, added: number): string {
  const nameOf: FieldName = Reflect.get(request, FIELD_NAME) ?? ((index, field) => `messages[${index}]${field}`);
  return report.replace(/\bmessages\[(\d+)\](\.\w+(?:\[\d+\])?)?/g, (_, index: string, field = "") =>
    +index < added ? "system" : nameOf(+index - added, field),
  );
}

export function describeColumns(row: Fields): string {
  const names = Object.keys(row).filter((name) => row[name] !== null);
  const listed = names.slice(0, LISTED_COLUMNS).map((name) => JSON.stringify(name));
  return `It has ${listed.join(", ") || "no values"}`;
}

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
