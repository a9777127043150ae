// Writes XGrammar's EBNF. An expression is a string, and `undefined` is one that nothing matches.
import { badRequest } from "../../../runtime/chat/request.ts";

export type Expression = string | undefined;
/** Ranges of code points, in order, with both ends included. */
export type Characters = readonly (readonly [number, number])[];

export const EMPTY = '""';
export const LAST_POINT = 0x10ffff;
const MOST_LISTED = 512;
const MOST_OVERLOOKED = 32;
const MOST_RULES = 20_000;
const MOST_DEPTH = 200;

const escapePoint = (point: number): string => `\\u${point.toString(16).padStart(4, "0")}`;

const pointOf = (character: string): number => character.codePointAt(0) ?? 0;

export function exactly(text: string): string {
  const escaped = (character: string): string =>
    /["\\\n]/.test(character) ? JSON.stringify(character).slice(1, -1) : escapePoint(pointOf(character));
  return `"${text.replace(/["\\\0-\x1f\x7f]/g, escaped)}"`;
}

export function sequence(...parts: Expression[]): Expression {
  return parts.includes(undefined) ? undefined : parts.filter((part) => part !== EMPTY).join(" ") || EMPTY;
}

export function either(...options: Expression[]): Expression {
  const distinct = [...new Set(options)].filter((option) => option !== undefined);
  return distinct.length > 1 ? `(${distinct.join(" | ")})` : distinct[0];
}

export function repeated(item: Expression, least: number, most = Number.POSITIVE_INFINITY): Expression {
  if (least > most) return undefined;
  if (item === undefined || most === 0) return least ? undefined : EMPTY;
  const unit = /^(\w+|\[[^\]]*\])$/.test(item) ? item : `(${item})`;
  if (most === 1) return least ? item : `${unit}?`;
  if (Number.isFinite(most)) return `${unit}{${least},${most}}`;
  return least ? `${unit}{${least},}` : `${unit}*`;
}

export const optional = (item: Expression): Expression => repeated(item, 0, 1);

export const ANY_CHARACTER: Characters = [[0, LAST_POINT]];

export function without(characters: Characters, excluded: Iterable<string>): Characters {
  let ranges = characters;
  for (const point of [...excluded].map(pointOf)) {
    ranges = ranges.flatMap(([first, last]): Characters => {
      const parts = [
        [first, Math.min(last, point - 1)],
        [Math.max(first, point + 1), last],
      ] as const;
      return parts.filter(([from, to]) => from <= to);
    });
  }
  return ranges;
}

export const holds = (characters: Characters, character: string): boolean =>
  characters.some(([first, last]) => first <= pointOf(character) && pointOf(character) <= last);

export const withinAscii = (characters: Characters): Characters =>
  characters.flatMap(([first, last]): Characters => (first < 0x80 ? [[first, Math.min(last, 0x7f)]] : []));

const sizeOf = (characters: Characters): number =>
  characters.reduce((size, [first, last]) => size + last - first + 1, 0);
const sizeBeyondAscii = (characters: Characters): number => sizeOf(characters) - sizeOf(withinAscii(characters));
const hasNearlyAll = (characters: Characters): boolean =>
  sizeBeyondAscii(characters) >= sizeBeyondAscii(ANY_CHARACTER) - MOST_OVERLOOKED;

/**
 * XGrammar 0.1.27 gets a class right only for ASCII (mlc-ai/xgrammar#696). Beyond it, a class has a few characters,
 * which are listed, or all. So those few that `.` or `\S` lack there are let through.
 */
export const isWritable = (characters: Characters): boolean =>
  sizeBeyondAscii(characters) <= MOST_LISTED || hasNearlyAll(characters);

export function oneOf(characters: Characters): Expression {
  const spell = (point: number): string =>
    /\w/.test(String.fromCodePoint(point)) ? String.fromCodePoint(point) : escapePoint(point);
  const listed = (ranges: Characters): string =>
    ranges.map(([first, last]) => (first === last ? spell(first) : `${spell(first)}-${spell(last)}`)).join("");
  const ascii = withinAscii(characters);
  if (hasNearlyAll(characters)) {
    const gaps = [...ascii, [0x80]].map(([first], place) => [place ? ascii[place - 1][1] + 1 : 0, first - 1] as const);
    return `[^${listed(gaps.filter(([first, last]) => first <= last)) || escapePoint(0)}]`;
  }
  const others = characters.flatMap(([first, last]) =>
    Array.from({ length: last - Math.max(first, 0x80) + 1 }, (_, place) => exactly(String.fromCodePoint(last - place))),
  );
  return either(ascii.length ? `[${listed(ascii)}]` : undefined, ...others);
}

/** A grammar in the making. Equal rules are written once, since XGrammar's time goes by the rule. */
export class Rules {
  private readonly bodies = new Map<string, string>();
  private readonly names = new Map<string, string | undefined>();
  private count = 0;
  private depth = 0;

  /** A loose grammar allows more than the schemas do, and is much quicker to compile for a large vocabulary. */
  constructor(readonly isLoose = false) {}

  /** The name of the rule known by `key`. `write` runs only the first time, and may refer to the rule itself. */
  define(key: string, write: () => Expression): Expression {
    if (this.names.has(key)) return this.names.get(key);
    if (this.count === MOST_RULES) badRequest(`The schemas need a grammar of more than ${MOST_RULES} rules`);
    const name = `r${this.count++}`;
    this.names.set(key, name);
    if (++this.depth > MOST_DEPTH) badRequest(`The schemas are nested more than ${MOST_DEPTH} deep`);
    const body = write();
    this.depth--;
    // An inner rule may already refer to this one, so it gets a body that no model writes.
    this.bodies.set(name, body ?? exactly("\uffff\x01"));
    if (body === undefined) this.names.set(key, undefined);
    return this.names.get(key);
  }

  share(body: Expression): Expression {
    return body === undefined || /^(\w+|"")$/.test(body) ? body : this.define(body, () => body);
  }

  /** Only the rules that `root` reaches. */
  print(root: string): string {
    const reached = new Map([["root", root]]);
    for (const body of reached.values()) {
      for (const [name] of body.matchAll(/"(?:\\.|[^"\\])*"|\[[^\]]*\]|r\d+/g)) {
        const inner = this.bodies.get(name);
        if (inner) reached.set(name, inner);
      }
    }
    return [...reached].map(([name, body]) => `${name} ::= ${body}\n`).join("");
  }
}
