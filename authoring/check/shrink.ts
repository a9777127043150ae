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
const PROSE = ["content", "text", "description"];
const SHORT_TEXT = "Hi";

const withPairs = (dict: unknown, pairs: [unknown, unknown][]): unknown =>
  dict instanceof Map ? makeDict(pairs) : Object.fromEntries(pairs);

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
    for (const [index, [key]] of pairs.entries())
      if (!NEEDED.includes(key as string)) yield withPairs(value, pairs.toSpliced(index, 1));
    for (const [index, [key, item]] of pairs.entries())
      for (const part of smaller(item)) yield withPairs(value, pairs.with(index, [key, part]));
  }
}

/** Each copy of a value that has a short text in place of one long one. */
function* terser(value: unknown): Generator<unknown> {
  if (Array.isArray(value)) {
    for (const [index, item] of value.entries()) for (const part of terser(item)) yield value.with(index, part);
  } else if (isDict(value)) {
    const pairs = dictPairs(value);
    for (const [index, [key, item]] of pairs.entries()) {
      const isLong = typeof item === "string" && PROSE.includes(key as string) && !/^\w{0,8}$/.test(item);
      for (const part of isLong ? [SHORT_TEXT] : terser(item)) yield withPairs(value, pairs.with(index, [key, part]));
    }
  }
}

type Shows = (request: Request) => boolean;

function leastOf(request: Request, candidatesOf: (value: unknown) => Iterable<unknown>, shows: Shows): Request {
  let [least, tries] = [request, 0];
  for (let shrunk = true; shrunk; ) {
    shrunk = false;
    for (const candidate of candidatesOf(least) as Iterable<Request>) {
      if (++tries > MOST_TRIES) return least;
      shrunk = shows(candidate);
      if (!shrunk) continue;
      least = candidate;
      break;
    }
  }
  return least;
}

/** Takes parts out of a request, and then shortens its texts, for as long as `shows` holds of it. */
export const shrink = (request: Request, shows: Shows): Request =>
  leastOf(leastOf(request, smaller, shows), terser, shows);
