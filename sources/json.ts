import { attempt } from "../runtime/attempt.ts";
import { TemplateError } from "../runtime/errors.ts";
import { parseJson } from "../runtime/json/parse.ts";
import { ModelError } from "../workers/model-error.ts";

export type Config = Record<string, unknown>;

const LFS_POINTER = "version https://git-lfs";

export function isObject(value: unknown): value is Config {
  return typeof value === "object" && value !== null && Object.getPrototypeOf(value) === Object.prototype;
}

function parseAny(text: string, label: string): unknown {
  try {
    // Configs want plain numbers and objects, and a vocabulary is large.
    return JSON.parse(text);
  } catch {
    // This one says where the fault is.
    const outcome = attempt(() => parseJson(text, label));
    if (outcome instanceof TemplateError) throw new ModelError("corrupt", outcome.report, { cause: outcome });
    return outcome;
  }
}

export function parseJsonObject(text: string, label: string): Config {
  if (text.startsWith(LFS_POINTER))
    throw new ModelError("corrupt", `${label} is only a Git LFS pointer. Run "git lfs pull".`);
  const value = parseAny(text, label);
  if (!isObject(value)) throw new ModelError("corrupt", `${label} must hold a JSON object`);
  return value;
}
