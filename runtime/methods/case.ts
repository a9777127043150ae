import { spend } from "../limits.ts";
import type { Table } from "../signature.ts";
import type { Str } from "../values/kinds.ts";
import { rewrite } from "../values/text.ts";

const toUpper = (text: string): string => text.toUpperCase();
const toLower = (text: string): string => text.toLowerCase();
export const upper = (value: Str): Str => rewrite(value, toUpper, 2);
export const lower = (value: Str): Str => rewrite(value, toLower, 2);

/** Title case is upper case but for digraphs, Georgian, Greek with iota subscript, and letters that expand. */
function titleOf(character: string): string {
  const digraph = "ǄǅǆǇǈǉǊǋǌǱǲǳ".indexOf(character);
  if (digraph >= 0) return "ǅǈǋǲ"[Math.floor(digraph / 3)];
  if (/[\u10d0-\u10ff]/.test(character)) return character;
  const parts = character.normalize("NFD");
  if (parts.length > 1 && parts.endsWith("\u0345")) {
    const title = parts.slice(0, -1).toUpperCase().normalize("NFC") + "\u0345";
    return title.normalize("NFC").length === 1 ? title.normalize("NFC") : title;
  }
  const [first, ...rest] = character.toUpperCase();
  return first + (character === "ŉ" ? rest.join("") : rest.join("").toLowerCase());
}

/** Maps each code point. `lowered` is its lower case in context, which matters for a final sigma. */
function mapCases(value: Str, change: (character: string, lowered: string, previous: string) => string): Str {
  return rewrite(value, (text) => {
    spend(text.length * 16);
    const allLowered = text.toLowerCase();
    let offset = 0;
    return [...text]
      .map((character, index, all) => {
        const start = offset;
        offset += character.toLowerCase().length;
        return change(character, allLowered.slice(start, offset), all[index - 1] ?? "");
      })
      .join("");
  });
}

export function capitalize(value: Str): Str {
  const change = (text: string): string => {
    const [first = ""] = text;
    return first && titleOf(first) + text.toLowerCase().slice(first.toLowerCase().length);
  };
  return rewrite(value, change, 2);
}

export function title(value: Str): Str {
  return mapCases(value, (character, lowered, previous) =>
    /\p{Cased}/u.test(previous) ? lowered : titleOf(character),
  );
}

export function swapCase(value: Str): Str {
  return mapCases(value, (character, lowered) => {
    if (/\p{Uppercase}/u.test(character)) return lowered;
    return /\p{Lowercase}/u.test(character) ? character.toUpperCase() : character;
  });
}

export function caseFold(value: Str): Str {
  return mapCases(value, (character) => {
    if (/\p{Script=Cherokee}/u.test(character)) return character.toUpperCase();
    return character === "ı" ? character : character.toLowerCase().toUpperCase().toLowerCase().replace("ς", "σ");
  });
}

export const CASE_METHODS: Table = {
  upper: { run: upper, returns: "string" },
  lower: { run: lower, returns: "string" },
  capitalize: { run: capitalize, returns: "string" },
  title: { run: title, returns: "string" },
  swapcase: { run: swapCase, returns: "string" },
  casefold: { run: caseFold, returns: "string" },
};
