import { descend } from "../../runtime/limits.ts";
import { dictGet, dictPairs, makeDict, withValue } from "../../runtime/values/dict.ts";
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

const stepOf = (key: unknown): string | number => (typeof key === "number" ? key : String(key));

/** Which strings get origins: all, or only the values in messages, less their roles, which is all that marks a turn. */
export type Scope = "request" | "messages";

export function withOrigins(request: Dict, scope: Scope): Copy {
  let size = 0;

  function copy(value: unknown, origin: Origin, depth: number): unknown {
    size += typeof value === "string" ? 1 + value.length / CHARACTERS_PER_VALUE : 1;
    if (typeof value === "string") return withOrigin(value, origin);
    if (Array.isArray(value)) return copyList(value, origin, depth, copy);
    return isDict(value) ? copyDict(value, origin, depth) : value;
  }

  function copyList(list: unknown[], origin: Origin, depth: number, copyItem: typeof copy): unknown[] {
    const items: unknown[] = [];
    for (let at = 0; at < list.length; at++) items.push(copyItem(list[at], new Origin(origin, at), descend(depth)));
    return items;
  }

  function copyDict(dict: Dict, origin: Origin | undefined, depth: number): Dict {
    return makeDict(
      dictPairs(dict).map(([key, item]) => {
        const place = new Origin(origin, stepOf(key));
        // A variable's name is the template's, but a key inside one is data.
        return [origin ? copy(key, place, descend(depth)) : key, copy(item, place, descend(depth))];
      }),
    );
  }

  /** It stays a plain object if it is one, since templates read those much faster than a Map. */
  function copyMessage(message: unknown, origin: Origin, depth: number): unknown {
    if (!isDict(message)) return message;
    const copyField = (key: unknown, value: unknown): unknown =>
      key === "role" ? value : copy(value, new Origin(origin, stepOf(key)), descend(depth));
    if (message instanceof Map) return makeDict(dictPairs(message).map(([key, item]) => [key, copyField(key, item)]));
    const fields = { ...message };
    for (const key of Object.keys(fields)) fields[key] = copyField(key, fields[key]);
    return fields;
  }

  function copyMessages(): Dict {
    const messages = dictGet(request, "messages");
    if (!Array.isArray(messages)) return request;
    return withValue(request, "messages", copyList(messages, new Origin(undefined, "messages"), 1, copyMessage));
  }

  return { request: scope === "request" ? copyDict(request, undefined, 0) : copyMessages(), size };
}
