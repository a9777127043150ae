// What the readers of datasets' dialects share: checks whose errors name the field, and messages that keep their paths.
import type { Message } from "../../runtime/chat/request.ts";
import { TemplateError } from "../../runtime/errors.ts";
import { parseJson } from "../../runtime/json/parse.ts";
import { type Fields, viewOf } from "../../runtime/values/fields.ts";
import { isDict, isNumber } from "../../runtime/values/kinds.ts";
import type { Path } from "../../runtime/values/origin.ts";
import { FIELD_PATH, type FieldPath } from "./read.ts";

/** A message that knows where the caller's row has it. */
export type Located = Message & { [FIELD_PATH]?: FieldPath };

/** A message that the row holds as one text. */
export const textMessage = (role: string, content: string, ...path: Path): Located => ({
  role,
  content,
  [FIELD_PATH]: () => path,
});

/** The message for a row's `system` column, if it has any text. */
export function systemMessages(system: unknown): Located[] {
  return system == null || system === "" ? [] : [textMessage("system", expectText(system, "system"), "system")];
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

export function expectObject(value: unknown, name: string): Fields {
  return isDict(value) ? viewOf(value) : mustBe("an object", name, value);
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
    if (!(cause instanceof TemplateError)) throw cause;
    throw new Error(`${name} is text, but not JSON: ${cause.report}`, { cause });
  }
}

export function expectList(value: unknown, name: string): unknown[] {
  const list = parseIfText(value, name);
  return Array.isArray(list) ? list : mustBe("a list", name, value);
}
