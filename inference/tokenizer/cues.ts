// Templates read markers in messages: Qwen3's takes a user's `<tool_response>` for a result, and then keeps reasoning that
// it would have dropped. So a marker that its author may not write is broken up while the template runs, and then mended.
import type { Trace } from "../../chat/trace/trace.ts";
import type { Range } from "../../chat/trace/tracer.ts";
import { badRequest, type Request } from "../../runtime/chat/request.ts";
import { dictPairs, makeDict } from "../../runtime/values/dict.ts";
import { isDict } from "../../runtime/values/kinds.ts";
import type { Path } from "../../runtime/values/origin.ts";

/** Deeper data is left to the limits of rendering, which also stop a value that holds itself. */
const DEEPEST = 64;
const MOST_VALUES = 4e6;

/** Whether `test` holds for a string or a key in the value. It is true too for a value that is too large to search. */
export function someString(value: unknown, test: (text: string) => boolean): boolean {
  let left = MOST_VALUES;
  function search(item: unknown, depth: number): boolean {
    if (typeof item === "string") return test(item);
    if (typeof item !== "object" || item === null) return false;
    if (depth > DEEPEST || left-- < 0) return true;
    if (Array.isArray(item) || item instanceof Map) {
      for (const child of item) if (search(child, depth + 1)) return true;
    } else {
      for (const key in item) if (test(key) || search((item as Record<string, unknown>)[key], depth + 1)) return true;
    }
    return false;
  }
  return search(value, 0);
}

/** Letters and digits survive trimming, escaping and changes of case. */
export function breakerFor(request: Request): string {
  const taken = new Set<string>();
  someString(request, (text) => {
    for (const [, number] of text.matchAll(/zq(\d+)j/gi)) taken.add(number);
    return false;
  });
  let number = 0;
  while (taken.has(`${number}`)) number++;
  return `zq${number}j`;
}

/** The request with `change` applied to its strings. What doesn't change is not copied. */
export function mapStrings(request: Request, change: (text: string, path: Path) => string): Request {
  const path: Path = [];
  let left = MOST_VALUES;
  function at(key: string | number, value: unknown): unknown {
    if (left-- < 0) badRequest(`The request has over ${MOST_VALUES} values`);
    path.push(key);
    const changed = path.length > DEEPEST ? value : map(value);
    path.pop();
    return changed;
  }
  function map(value: unknown): unknown {
    if (typeof value === "string") return change(value, path);
    if (Array.isArray(value)) {
      const items = Array.from(value, (item, index) => at(index, item));
      return items.every((item, index) => Object.is(item, value[index])) ? value : items;
    }
    if (!isDict(value)) return value;
    const given = dictPairs(value);
    // A variable's name is the template's, but a key inside one is data.
    const pairs = given.map(([key, item]) => [path.length ? at(`${key}`, key) : key, at(`${key}`, item)]);
    const isSame = pairs.every(([key, item], index) => key === given[index][0] && Object.is(item, given[index][1]));
    return isSame ? value : makeDict(pairs);
  }
  return map(request) as Request;
}

/** The trace of a request whose cues were broken, as if the breakers had never been there. */
export function withoutBreakers(traced: Trace, breaker: string): Trace {
  const pattern = new RegExp(breaker, "gi");
  const starts = Array.from(traced.text.matchAll(pattern), ({ index }) => index);
  function moved(offset: number): number {
    let [before, limit] = [0, starts.length];
    while (before < limit) {
      const middle = (before + limit) >> 1;
      if (starts[middle] < offset) before = middle + 1;
      else limit = middle;
    }
    return before ? Math.max(offset, starts[before - 1] + breaker.length) - before * breaker.length : offset;
  }
  return {
    text: traced.text.replace(pattern, ""),
    spans: traced.spans.map((span) => Object.assign(span, { start: moved(span.start), end: moved(span.end) })),
    get assistant() {
      return traced.assistant.map(([start, end]): Range => [moved(start), moved(end)]);
    },
  };
}
