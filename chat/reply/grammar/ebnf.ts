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
/** No reply has more characters or items than this, and XGrammar's counts have 32 bits. */
const LARGEST_COUNT = 2 ** 24;
/** XGrammar writes out this many copies of what is repeated, and counts the rest. */
const MOST_COPIES = 128;
const MOST_COPIED = 200_000;

/** How many copies of an item XGrammar makes for a count. */
export const unrolledCount = (least: number, most: number): number =>
  Math.min(most > LARGEST_COUNT ? least + 1 : most, MOST_COPIES);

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

/** The text or the rule's name that an option starts with. */
const LEAD = /^(?:"(?:\\.|[^"\\])+"|r\d+)(?= |$)/;
const textIn = (literal: string): string => JSON.parse(literal);

/** Options that start alike, with what they share written once. */
function factored(options: string[]): Expression {
  const leads = options.map((option) => LEAD.exec(option)?.[0] as string);
  const rests = options.map((option, place) => option.slice(leads[place].length + 1) || EMPTY);
  if (leads.every((lead) => lead === leads[0])) return sequence(leads[0], either(...rests));
  const texts = leads.map(textIn);
  let shared = "";
  for (const character of texts[0]) {
    if (!texts.every((text) => text.startsWith(character, shared.length))) break;
    shared += character;
  }
  const tails = texts.map((text, place) => sequence(exactly(text.slice(shared.length)), rests[place]));
  return sequence(exactly(shared), either(...tails));
}

/**
 * No two options start alike. XGrammar 0.1.27 merges their starts and their ends at once, and then takes -0.9 for
 * `"-0.6" | "-0.3" | "0" | "0.3" | "0.6" | "0.9"`.
 */
export function either(...options: Expression[]): Expression {
  const groups = new Map<string | number | undefined, string[]>();
  for (const option of new Set(options)) {
    if (option === undefined) continue;
    const lead = LEAD.exec(option)?.[0];
    const start = lead?.startsWith('"') ? pointOf(textIn(lead)) : (lead ?? option);
    if (!groups.get(start)?.push(option)) groups.set(start, [option]);
  }
  const distinct = [...groups.values()].map((group) => (group.length > 1 ? factored(group) : group[0]));
  return distinct.length > 1 ? `(${distinct.join(" | ")})` : distinct[0];
}

export function repeated(item: Expression, least: number, most = Number.POSITIVE_INFINITY): Expression {
  if (least > most) return undefined;
  if (item === undefined || most === 0) return least ? undefined : EMPTY;
  if (least > LARGEST_COUNT) badRequest(`A schema asks for more than ${LARGEST_COUNT} characters or items`);
  const unit = /^(\w+|\[[^\]]*\])$/.test(item) ? item : `(${item})`;
  if (most === 1) return least ? item : `${unit}?`;
  if (most <= LARGEST_COUNT) return `${unit}{${least},${most}}`;
  return least ? `${unit}{${least},}` : `${unit}*`;
}

export const optional = (item: Expression): Expression => repeated(item, 0, 1);

/**
 * Each member at most once, for the reader "check" alone. A member is two rules: with what follows it when another
 * comes, and when none does. The first `requiredCount` members must come. `extras` may take the place of the last.
 */
export const inAnyOrder = (requiredCount: number, members: Expression[][], extras: Expression): string =>
  `@${requiredCount}(${[...members.flat(), extras ?? ""].join(" ")})`;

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

const WORDS = /"(?:\\.|[^"\\])*"|\[[^\]]*\]|\{(\d+),(\d*)\}|r\d+|[()]/g;

/** How many strings, classes and names a rule's counts add to it when they are written out. */
function copiedIn(body: string): number {
  const sizes = [0];
  let [last, copied] = [0, 0];
  for (const [word, least, most] of body.matchAll(WORDS)) {
    if (word === "(") sizes.push(0);
    else if (least) {
      const added = last * (unrolledCount(Number(least), Number(most || "Infinity")) - 1);
      sizes[sizes.length - 1] += added;
      copied += added;
    } else {
      last = word === ")" ? (sizes.pop() as number) : 1;
      sizes[sizes.length - 1] += last;
    }
  }
  return copied;
}

/**
 * Who reads a grammar. Our engine takes "masks" from a loose one, which is quick to compile for a large vocabulary, and
 * holds each token to the one for "check". A "server" has one grammar for both.
 */
export type Reader = "masks" | "check" | "server";

/** A grammar in the making. Equal rules are written once, since XGrammar's time goes by the rule. */
export class Rules {
  private readonly bodies = new Map<string, string>();
  private readonly names = new Map<string, string | undefined>();
  private count = 0;
  private depth = 0;

  constructor(readonly reader: Reader = "server") {}

  get size(): number {
    return this.count;
  }

  /** The name of a new rule, which `fill` must be given. */
  reserve(): string {
    if (this.count === MOST_RULES) badRequest(`The schemas need a grammar of more than ${MOST_RULES} rules`);
    return `r${this.count++}`;
  }

  fill(name: string, body: Expression): void {
    // Another rule may already refer to one that nothing matches, so that gets a body that no model writes.
    this.bodies.set(name, body ?? exactly("\uffff\x01"));
  }

  /** The name of the rule known by `key`. `write` runs only the first time, and may refer to the rule itself. */
  define(key: string, write: () => Expression): Expression {
    if (this.names.has(key)) return this.names.get(key);
    const name = this.reserve();
    this.names.set(key, name);
    if (++this.depth > MOST_DEPTH) badRequest(`The schemas are nested more than ${MOST_DEPTH} deep`);
    const body = write();
    this.depth--;
    this.fill(name, body);
    if (body === undefined) this.names.set(key, undefined);
    return this.names.get(key);
  }

  share(body: Expression): Expression {
    return body === undefined || /^(\w+|"")$/.test(body) ? body : this.define(body, () => body);
  }

  /** Only the rules that `root` reaches. */
  print(root: string): string {
    const reached = new Map([["root", root]]);
    let copied = 0;
    for (const body of reached.values()) {
      copied += copiedIn(body);
      if (!(copied <= MOST_COPIED))
        badRequest("The schemas' counts are too large for a grammar. Lower some, or leave them out");
      for (const [name] of body.matchAll(WORDS)) {
        const inner = this.bodies.get(name);
        if (inner) reached.set(name, inner);
      }
    }
    return [...reached].map(([name, body]) => `${name} ::= ${body}\n`).join("");
  }
}
