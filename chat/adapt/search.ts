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

/**
 * Looks for each text after the one before it. An exact search takes texts as they stand. A loose one also finds those
 * that are escaped, and values whose keys were sorted. All that the first finds, the second does too.
 */
export class PromptSearch {
  at = 0;
  readonly #prompt: string;

  constructor(
    prompt: string,
    readonly isLoose: boolean,
  ) {
    this.#prompt = isLoose ? loosened(prompt) : prompt;
  }

  #endOf(text: string, from: number): number {
    const wanted = this.isLoose ? loosened(text) : text.trim();
    // A search for a long text first builds tables, which takes longer than the whole rendering.
    let start = this.#prompt.indexOf(wanted.slice(0, 6), from);
    if (start >= 0 && wanted.length > 6 && this.#prompt.slice(start, start + wanted.length) !== wanted)
      start = this.#prompt.indexOf(wanted, start);
    return start < 0 ? start : start + wanted.length;
  }

  /** Finds the text after the last one, or failing that anywhere from `floor` on. */
  text(text: string, floor?: number): boolean {
    let end = this.#endOf(text, this.at);
    if (end < 0 && floor !== undefined) end = this.#endOf(text, floor);
    if (end >= 0) this.at = end;
    return end >= 0;
  }

  /** Finds every key and scalar of a value. A null has no one spelling, so only its key counts. */
  value(value: unknown, floor = this.isLoose ? this.at : undefined): boolean {
    if (value == null) return true;
    if (Array.isArray(value)) return value.every((item) => this.value(item, floor));
    if (typeof value === "string") return this.text(value, floor);
    // Python and JSON differ in the case of the first letter.
    if (!isDict(value)) return this.text(stringifyJson(value, false).slice(+(typeof value === "boolean")), floor);
    const pairs = dictPairs(value).map(([key, item]): [string, unknown] => [`${key}`, item]);
    // Each key that is out of order costs a search of the rest, and few templates do other than keep or sort them.
    if (this.isLoose && pairs.length > 64 && !this.#keepsOrder(pairs)) pairs.sort(byKey);
    return pairs.every(([key, item]) => this.text(key, floor) && this.value(item, floor));
  }

  #keepsOrder(pairs: [string, unknown][]): boolean {
    let at = this.at;
    return pairs.every(([key]) => {
      at = this.#endOf(key, at);
      return at >= 0;
    });
  }
}

const byKey = ([a]: [string, unknown], [b]: [string, unknown]): number => (a.toLowerCase() < b.toLowerCase() ? -1 : 1);
