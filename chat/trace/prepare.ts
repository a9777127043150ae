import { descend } from "../../runtime/limits.ts";
import { dictPairs, makeDict } from "../../runtime/values/dict.ts";
import { type Dict, isDict } from "../../runtime/values/kinds.ts";
import { Origin } from "../../runtime/values/origin.ts";
import { withOrigin } from "../../runtime/values/traced-text.ts";

export interface Copy {
  /** The request, with strings that know their origins. */
  request: Dict;
  /** Its number of values, where a long string counts as several. */
  size: number;
}

const CHARACTERS_PER_VALUE = 32;

export function withOrigins(request: Dict): Copy {
  let size = 0;

  function copy(value: unknown, origin: Origin, depth: number): unknown {
    size += typeof value === "string" ? 1 + value.length / CHARACTERS_PER_VALUE : 1;
    if (typeof value === "string") return withOrigin(value, origin);
    if (Array.isArray(value))
      return Array.from(value, (item, at) => copy(item, new Origin(origin, at), descend(depth)));
    return isDict(value) ? copyDict(value, origin, depth) : value;
  }

  function copyDict(dict: Dict, origin: Origin | undefined, depth: number): Dict {
    return makeDict(
      dictPairs(dict).map(([key, item]) => {
        const place = new Origin(origin, typeof key === "number" ? key : String(key));
        // A variable's name is the template's, but a key inside one is data.
        return [origin ? copy(key, place, descend(depth)) : key, copy(item, place, descend(depth))];
      }),
    );
  }

  return { request: copyDict(request, undefined, 0), size };
}
