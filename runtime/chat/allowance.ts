import { DEFAULT_LIMITS, type Limits } from "../limits.ts";
import { type Dict, isDict, isString } from "../values/kinds.ts";
import { rawText } from "../values/text.ts";

/** Enough for a template that loops over a message's characters, as some do when they look for its parts. */
const CHARACTER_WORK = 32;
/** So many objects earn so many steps each: enough for a template that copies its list of messages for each one. */
const MANY = 1e4;

/** The default limits that grow with the size of a request. What an object holds counts once, so cycles end. */
export function allowanceFor(request: Dict): Pick<Limits, "work" | "listLength"> {
  const seen = new Set<object>([request]);
  let size = 0;
  let objects = 0;
  for (const object of seen) {
    for (const value of object instanceof Map ? object.values() : Object.values(object)) {
      size += isString(value) ? rawText(value).length : 1;
      if (Array.isArray(value) || isDict(value)) {
        seen.add(value);
        objects++;
      }
    }
  }
  return {
    work: DEFAULT_LIMITS.work + size * CHARACTER_WORK + Math.min(objects, MANY) * MANY,
    listLength: DEFAULT_LIMITS.listLength + size,
  };
}
