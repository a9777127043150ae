import { fieldsOf } from "../chat/probe/prober.ts";
import { parseJson } from "../runtime/json/parse.ts";
import { isDict } from "../runtime/values/kinds.ts";
import { decodeText } from "../sources/text.ts";
import { ApiError, badField } from "./api-error.ts";

export type Body = Record<string, unknown>;

export function readBody(bytes: ArrayBuffer): Body {
  let value: unknown;
  try {
    value = parseJson(decodeText(new Uint8Array(bytes), "The body"), "body");
  } catch (error) {
    throw new ApiError(400, (error as Error).message, { code: "invalid_json" });
  }
  if (!isDict(value)) throw new ApiError(400, 'The body must be a JSON object, such as {"messages": [...]}');
  return fieldsOf(value);
}

export function readFlag(body: Body, name: string, ifAbsent = false): boolean {
  const value = body[name] ?? ifAbsent;
  return typeof value === "boolean" ? value : badField(name, "must be true or false");
}

export function readObject(body: Body, name: string): Body {
  return body[name] == null || isDict(body[name]) ? fieldsOf(body[name]) : badField(name, "must be an object");
}
