import { parseJson } from "../runtime/json/parse.ts";
import { readText } from "./text.ts";

export type Config = Record<string, unknown>;

const LFS_POINTER = "version https://git-lfs";

export function isObject(value: unknown): value is Config {
  return typeof value === "object" && value !== null && Object.getPrototypeOf(value) === Object.prototype;
}

export async function readJsonObject(path: string, label = path): Promise<Config> {
  return parseJsonObject(await readText(path, label), label);
}

export function parseJsonObject(text: string, label: string): Config {
  if (text.startsWith(LFS_POINTER)) throw new Error(`${label} is only a Git LFS pointer. Run "git lfs pull".`);
  let value: unknown;
  try {
    // Configs want plain numbers and objects, and a vocabulary is large.
    value = JSON.parse(text);
  } catch {
    // This one says where the fault is.
    value = parseJson(text, label);
  }
  if (!isObject(value)) throw new Error(`${label} must hold a JSON object`);
  return value;
}
