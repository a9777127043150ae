// Finds a chat's texts and values in a prompt, in order, however the template escapes or indents them.
import { stringifyJson } from "../../runtime/json/dump.ts";
import { dictPairs } from "../../runtime/values/dict.ts";
import { isDict } from "../../runtime/values/kinds.ts";

const ESCAPE = /\\+(?:u([\da-fA-F]{4})|x([\da-f]{2})|U([\da-f]{8})|[nrtbf])?|&(?:amp;)*(?:(lt|gt|#34|#39);)?/g;
const ENTITIES: Record<string, string> = { lt: "<", gt: ">", "#34": '"', "#39": "'" };

function unescaped(escaped: string, four?: string, two?: string, eight?: string, entity?: string): string {
  if (escaped[0] === "&") return entity ? ENTITIES[entity] : "&";
  const code = Number.parseInt(four ?? two ?? eight ?? "20", 16);
  return code > 0x10ffff ? "" : String.fromCodePoint(code);
}

/** The same for a text and for its JSON, its Python literal or its HTML, with any whitespace. */
export const loosened = (text: string): string => text.replace(ESCAPE, unescaped).replace(/[\s\0-\x1f\x85\\]+/g, "");

/** With more keys than this, a search for each from the start of their object would take too long. */
const MOST_FREE_KEYS = 64;

const byKey = ([a]: unknown[], [b]: unknown[]): number => (`${a}`.toLowerCase() < `${b}`.toLowerCase() ? -1 : 1);

/**
 * An exact search takes texts as they stand, and a loose one also finds those that are escaped. Each method gives the
 * earliest place at which what it looks for ends, or infinity. So a search from there misses nothing that follows.
 */
export class PromptSearch {
  readonly #prompt: string;

  constructor(
    prompt: string,
    readonly isLoose: boolean,
  ) {
    this.#prompt = isLoose ? loosened(prompt) : prompt;
  }

  text(text: string, from: number): number {
    const wanted = this.isLoose ? loosened(text) : text.trim();
    // A search for a long text first builds tables, which takes longer than the whole rendering.
    let start = this.#prompt.indexOf(wanted.slice(0, 6), from);
    if (start >= 0 && wanted.length > 6 && this.#prompt.slice(start, start + wanted.length) !== wanted)
      start = this.#prompt.indexOf(wanted, start);
    return start < from ? Infinity : start + wanted.length;
  }

  /** Looks for every key and scalar of a value. A null has no one spelling, so only its key counts. */
  value(value: unknown, from: number): number {
    if (value == null) return from;
    if (typeof value === "string") return this.text(value, from);
    if (Array.isArray(value)) return value.reduce((end: number, item) => this.value(item, end), from);
    // Python's and JSON's booleans differ in the case of their first letter.
    if (!isDict(value)) return this.text(stringifyJson(value, false).slice(+(typeof value === "boolean")), from);
    const pairs = dictPairs(value);
    const pair = (start: number, [key, item]: unknown[]): number => this.value(item, this.text(`${key}`, start));
    if (!this.isLoose) return pairs.reduce(pair, from);
    // Some templates sort the keys, with or without regard to case.
    if (pairs.length <= MOST_FREE_KEYS) return Math.max(from, ...pairs.map((one) => pair(from, one)));
    const orders = [pairs, pairs.toSorted(byKey), pairs.toSorted(([a], [b]) => (`${a}` < `${b}` ? -1 : 1))];
    return Math.min(...orders.map((order) => order.reduce(pair, from)));
  }
}
