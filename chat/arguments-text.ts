// A plain object can't keep `1.0` or the place of a key such as "2", so a call may have the model's text beside it.
import { stringifyJson } from "../runtime/json/dump.ts";
import { parseJson } from "../runtime/json/parse.ts";
import { isDict } from "../runtime/values/kinds.ts";
import { attempt } from "./probe/outcome.ts";
import { fieldsOf } from "./probe/prober.ts";
import { functionOf } from "./probe/tools.ts";

/** What `parseJson` gave, with no Map or boxed number. `arrange` may put each object's keys in another order. */
export function plainValue(value: unknown, arrange = (keys: string[]): string[] => keys): unknown {
  if (Array.isArray(value)) return value.map((item) => plainValue(item, arrange));
  if (!isDict(value)) return value instanceof Number ? Number(value) : value;
  const fields = fieldsOf(value);
  return Object.fromEntries(arrange(Object.keys(fields)).map((key) => [key, plainValue(fields[key], arrange)]));
}

/** Some stores sort the keys of what they keep. */
const canonical = (json: string): string => stringifyJson(plainValue(parseJson(json), (keys) => keys.sort()));

/** A call's arguments as JSON text: the model's own while that agrees with `function.arguments`. */
export function argumentsText(call: unknown): string {
  const values = functionOf(call).arguments ?? {};
  if (typeof values === "string") return values;
  const fresh = stringifyJson(values, false);
  const written = fieldsOf(call).arguments_text;
  return typeof written === "string" && attempt(() => canonical(written) === canonical(fresh)) === true
    ? written
    : fresh;
}
