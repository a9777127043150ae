import { TemplateError } from "../../runtime/errors.ts";
import { readText } from "./text.ts";

export type Config = Record<string, unknown>;

export function isObject(value: unknown): value is Config {
  return typeof value === "object" && value !== null && Object.getPrototypeOf(value) === Object.prototype;
}

/** `parseJson`, with the file's name in its errors. */
export async function parseJsonFile(text: string, label: string): Promise<unknown> {
  const { parseJson } = await import("../../runtime/json/parse.ts");
  try {
    return parseJson(text);
  } catch (cause) {
    if (!(cause instanceof TemplateError)) throw cause;
    const { file, report } = cause;
    throw new Error(file ? label + report.slice(file.length) : `${label}: ${report}`, { cause });
  }
}

export async function readJsonObject(path: string, label = path): Promise<Config> {
  const text = await readText(path, label);
  let value: unknown;
  try {
    // Configs want plain numbers and objects, and a vocabulary is large.
    value = JSON.parse(text);
  } catch {
    // This one says where the fault is.
    value = await parseJsonFile(text, label);
  }
  if (!isObject(value)) throw new Error(`${label} must hold a JSON object`);
  return value;
}
