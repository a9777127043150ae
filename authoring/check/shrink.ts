import type { Request } from "../../runtime/chat/request.ts";
import { dictPairs, makeDict } from "../../runtime/values/dict.ts";
import { isDict } from "../../runtime/values/kinds.ts";

/** Without these, a request would be malformed, and show something else. */
const NEEDED = [
  "messages",
  "role",
  "content",
  "type",
  "function",
  "name",
  "arguments",
  "parameters",
  "properties",
  "text",
  "id",
  "description",
];
const MOST_TRIES = 200;

/** Each copy of a value that lacks one part, those that lack most first. */
function* smaller(value: unknown): Generator<unknown> {
  if (Array.isArray(value)) {
    const half = value.length >> 1;
    if (half > 1) yield* [value.slice(0, half), value.slice(half)];
    for (let index = value.length - 1; index >= 0 && half; index--) yield value.toSpliced(index, 1);
    for (let index = 0; index + 2 < value.length; index++) yield value.toSpliced(index, 2);
    for (const [index, item] of value.entries()) for (const part of smaller(item)) yield value.with(index, part);
  } else if (isDict(value)) {
    const pairs = dictPairs(value);
    const remake = value instanceof Map ? makeDict : Object.fromEntries;
    for (const [index, [key]] of pairs.entries())
      if (!NEEDED.includes(key as string)) yield remake(pairs.toSpliced(index, 1));
    for (const [index, [key, item]] of pairs.entries())
      for (const part of smaller(item)) yield remake(pairs.with(index, [key, part]));
  }
}

/** Takes parts out of a request for as long as `shows` holds of it. */
export function shrink(request: Request, shows: (request: Request) => boolean): Request {
  let [least, tries] = [request, 0];
  for (let shrunk = true; shrunk; ) {
    shrunk = false;
    for (const candidate of smaller(least) as Iterable<Request>) {
      if (++tries > MOST_TRIES) return least;
      shrunk = shows(candidate);
      if (!shrunk) continue;
      least = candidate;
      break;
    }
  }
  return least;
}
