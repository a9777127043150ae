// In generation, structure is made of token ids. A marker's token is written between two control characters, which no
// other token may hold, so neither the parser nor the grammar takes its spelling in ordinary tokens for it.
import type { ReplyFormat } from "./tree.ts";

export const STAND_IN = { start: "\x01", end: "\x02" } as const;

export const standInFor = (token: string): string => STAND_IN.start + token + STAND_IN.end;

/** Ordinary text, in which the character that starts a stand-in is written as an empty one. */
export const withoutStandIns = (text: string): string => text.replaceAll(STAND_IN.start, standInFor(""));

/** A literal, so that a bundler can drop it. */
const ANY_STAND_IN = /\x01([^\x02]*)\x02/g;

/** The text as the model wrote it, less the tokens in `omitted`. */
export function spellStandIns(text: string, omitted?: ReadonlySet<string>): string {
  return text.replace(ANY_STAND_IN, (_, token) => (omitted?.has(token) ? "" : token || STAND_IN.start));
}

/** The fields of the tree that hold a template's own text. */
const SPELLED = ["text", "quote", "first", "all", "markers"];

/** The same format, with a stand-in wherever a literal holds one of `tokens`. */
export function withStandIns(format: ReplyFormat, tokens: readonly string[]): ReplyFormat {
  if (!tokens.length) return format;
  const longestFirst = tokens.toSorted((a, b) => b.length - a.length);
  const anyToken = new RegExp(longestFirst.map((token) => token.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join("|"), "g");
  const respell = (node: unknown, isSpelled: boolean): unknown => {
    if (typeof node === "string") return isSpelled ? node.replace(anyToken, standInFor) : node;
    if (Array.isArray(node)) return node.map((item) => respell(item, isSpelled));
    if (typeof node !== "object" || node === null) return node;
    return Object.fromEntries(Object.entries(node).map(([key, value]) => [key, respell(value, SPELLED.includes(key))]));
  };
  return respell(format, false) as ReplyFormat;
}
