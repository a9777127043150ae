// Values that Parquet and Arrow have and JSON lacks.
import { isUtf8 } from "node:buffer";
import { stringifyJson } from "../../runtime/json/dump.ts";

export const bufferOf = (bytes: Uint8Array): Buffer => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);

/** ISO 8601 in UTC, with all the digits that a Date would drop. */
export function timestampOf(digits: number): (count: bigint) => string {
  const perSecond = 10n ** BigInt(digits);
  return (count) => {
    const fraction = ((count % perSecond) + perSecond) % perSecond;
    const time = new Date(Number((count - fraction) / perSecond) * 1000).toISOString().slice(0, -5);
    return fraction ? `${time}.${String(fraction).padStart(digits, "0")}Z` : `${time}Z`;
  };
}

export const dateOf = (days: number): string => new Date(days * 86400000).toISOString().split("T")[0];

export function writeAny(value: unknown): string {
  if (typeof value === "string") return JSON.stringify(value);
  if (!(value instanceof Uint8Array)) return stringifyJson(value ?? null, false);
  // Some writers don't mark their strings.
  return JSON.stringify(bufferOf(value).toString(isUtf8(value) ? "utf8" : "base64"));
}

/** Whether a field holds a call's arguments, given the names of its struct's fields. Anthropic's blocks have `input`. */
export const holdsArguments = (name: string, names: string[]): boolean =>
  names.includes("name") && (name === "arguments" || (name === "input" && names.includes("type")));
