// Reads a pattern in Oniguruma's syntax, as far as a scanner with one character of lookahead can run it.
// JavaScript's parsers don't serve: they know no possessive quantifiers, and nest and intersect classes differently.
import { Alphabet, type CharacterSet } from "./alphabet.ts";

export type Expression =
  | { kind: "character"; set: CharacterSet }
  | { kind: "lookahead"; set: CharacterSet; negated: boolean }
  | { kind: "sequence" | "choice"; parts: Expression[] }
  | { kind: "repeat"; body: Expression; min: number; max: number; lazy: boolean };

export interface Pattern {
  expression: Expression;
  alphabet: Alphabet;
}

const MAX_LENGTH = 4096;
const MAX_DEPTH = 64;
const CONTROLS: Record<string, number> = { a: 7, t: 9, n: 10, v: 11, f: 12, r: 13, e: 27 };
const SHORTHANDS: Record<string, string[]> = { s: ["White_Space"], d: ["Nd"], w: ["Alphabetic", "M", "Nd", "Pc"] };
/** Oniguruma's `\w` matches these too, unless it stands in brackets. */
const LATIN_NUMBERS = [0xb2, 0xb3, 0xb9, 0xbc, 0xbd, 0xbe];
/** Besides their two cases, `s` matches the long s and `k` the Kelvin sign. */
const THIRD_CASES: Record<string, string> = { s: "\u017f", k: "\u212a" };
/** Without case, these pairs also match one character, such as ß or a ligature. */
const LIGATURES = /s[st]|f[fil]/i;

const ANY: CharacterSet = () => true;
const not =
  (set: CharacterSet): CharacterSet =>
  (code, properties) =>
    !set(code, properties);
const union =
  (sets: CharacterSet[]): CharacterSet =>
  (code, properties) =>
    sets.some((set) => set(code, properties));
const notBefore = (set: CharacterSet): Expression => ({ kind: "lookahead", set, negated: true });

function refuse(what: string): never {
  throw new SyntaxError(`A scanner can't express ${what}`);
}

export function canBeEmpty(expression: Expression): boolean {
  switch (expression.kind) {
    case "sequence":
      return expression.parts.every(canBeEmpty);
    case "choice":
      return expression.parts.some(canBeEmpty);
    case "repeat":
      return expression.min === 0 || canBeEmpty(expression.body);
    default:
      return expression.kind === "lookahead";
  }
}

function setOf(expression: Expression): CharacterSet {
  if (expression.kind === "character") return expression.set;
  return expression.kind === "choice" ? union(expression.parts.map(setOf)) : refuse("more than one character here");
}

class Parser {
  readonly alphabet = new Alphabet();
  readonly #source: string;
  #at = 0;
  #depth = 0;
  #ignoresCase = false;

  constructor(source: string) {
    this.#source = source;
  }

  parse(): Expression {
    const expression = this.#choice();
    return this.#at < this.#source.length ? refuse("an unopened group") : expression;
  }

  #sees(text: string): boolean {
    return this.#source.startsWith(text, this.#at);
  }

  #eats(text: string): boolean {
    const seen = this.#sees(text);
    if (seen) this.#at += text.length;
    return seen;
  }

  #reads(sticky: RegExp): RegExpExecArray | null {
    sticky.lastIndex = this.#at;
    const match = sticky.exec(this.#source);
    if (match) this.#at = sticky.lastIndex;
    return match;
  }

  #choice(): Expression {
    const choices: Expression[] = [];
    do {
      const parts: Expression[] = [];
      while (this.#at < this.#source.length && !this.#sees("|") && !this.#sees(")")) parts.push(this.#repeat());
      choices.push(parts.length === 1 ? parts[0] : { kind: "sequence", parts });
    } while (this.#eats("|"));
    return choices.length === 1 ? choices[0] : { kind: "choice", parts: choices };
  }

  #repeat(): Expression {
    let body = this.#atom();
    for (;;) {
      const quantifier = this.#reads(/[?*+]|\{(?=,?\d)(\d*)(,?)(\d*)\}/y);
      if (!quantifier) return body;
      const [sign, least, comma, most] = quantifier;
      const counted = least !== undefined;
      const min = counted ? Number(least) : Number(sign === "+");
      const max = counted ? (comma ? Number(most || Infinity) : min) : sign === "?" ? 1 : Infinity;
      if (min > max || max === 0 || canBeEmpty(body)) refuse("this repetition");
      // In Oniguruma, `{n}?` and `{n,m}+` are two quantifiers each.
      const lazy = (!counted || comma !== "") && this.#eats("?");
      const repeat: Expression = { kind: "repeat", body, min, max, lazy };
      if (counted || lazy || !this.#eats("+")) body = repeat;
      else if (sign === "?") body = { kind: "choice", parts: [body, notBefore(setOf(body))] };
      else body = { kind: "sequence", parts: [repeat, notBefore(setOf(body))] };
    }
  }

  #atom(): Expression {
    if (this.#eats("(")) return this.#group();
    if (this.#eats("$")) return notBefore(not(this.#range(10, 10)));
    if (this.#eats("\\z")) return notBefore(ANY);
    if (this.#eats(".")) return { kind: "character", set: not(this.#range(10, 10)) };
    if (this.#eats("[")) return { kind: "character", set: this.#bracketed() };
    if (this.#reads(/[?*+^]|\{,?\d/y)) refuse("an anchor or a lone quantifier");
    const set = this.#property(false);
    if (set) return { kind: "character", set };
    const code = this.#literal();
    return { kind: "character", set: this.#range(code, code) };
  }

  #group(): Expression {
    if (++this.#depth > MAX_DEPTH) refuse("such deep groups");
    const [start, outside] = [this.#at, this.#ignoresCase];
    const kind = this.#reads(/\?(?:[:=!]|i:)/y)?.[0];
    this.#ignoresCase ||= kind === "?i:";
    const body = this.#choice();
    if (!this.#eats(")")) refuse("an unclosed group");
    if (kind === "?i:") {
      const letters = this.#source.slice(start, this.#at).replace(/\(\?i?:|[()]|\{[\d,]*\}/g, "");
      if (LIGATURES.test(letters) || /\\[xu]/.test(letters)) refuse("ligatures without case");
    }
    this.#ignoresCase = outside;
    this.#depth--;
    return kind === "?=" || kind === "?!" ? { kind: "lookahead", set: setOf(body), negated: kind === "?!" } : body;
  }

  #bracketed(): CharacterSet {
    if (++this.#depth > MAX_DEPTH || this.#reads(/:|\^?\]/y)) refuse("this class");
    const negated = this.#eats("^");
    if (negated && this.#ignoresCase) refuse("a negated class without case");
    const operands: CharacterSet[][] = [[]];
    while (!this.#eats("]")) {
      if (this.#eats("&&")) operands.push([]);
      else operands[operands.length - 1].push(this.#member());
    }
    if (operands.length > 1 && (this.#ignoresCase || operands.some((members) => !members.length))) {
      refuse("this intersection");
    }
    this.#depth--;
    const sets = operands.map(union);
    return (code, properties) => sets.every((set) => set(code, properties)) !== negated;
  }

  #member(): CharacterSet {
    const set = this.#eats("[") ? this.#bracketed() : this.#property(true);
    if (set) return this.#reads(/-(?!\])/y) ? refuse("a range from a class") : set;
    const first = this.#literal();
    if (!this.#reads(/-(?!\]|&&)/y)) return this.#range(first, first);
    const last = this.#sees("[") ? -1 : this.#literal();
    return last < first ? refuse("this range") : this.#range(first, last);
  }

  #property(inBrackets: boolean): CharacterSet | undefined {
    const match = this.#reads(/\\([sSdDwW])|\\([pP])\{(\^?)(\w+)\}/y);
    if (!match) return undefined;
    if (this.#ignoresCase) refuse("a property without case");
    const [, shorthand, letter = shorthand, caret, name] = match;
    const sets = (SHORTHANDS[letter.toLowerCase()] ?? [name]).map((one) => this.alphabet.property(one));
    if (letter.toLowerCase() === "w" && !inBrackets) sets.push(...LATIN_NUMBERS.map((code) => this.#range(code, code)));
    const set = union(sets);
    return letter < "a" === Boolean(caret) ? set : not(set);
  }

  #literal(): number {
    // From 80 on, `\xHH` is a byte and not a character.
    const hex = this.#reads(/\\(?:x([0-7][\da-fA-F])|x\{([\da-fA-F]{1,6})\}|u([\da-fA-F]{4}))/y);
    if (hex) return Number.parseInt(hex[1] ?? hex[2] ?? hex[3], 16);
    const [, backslash, character] = this.#reads(/(\\?)(.)/suy) ?? refuse("an unclosed class");
    if (backslash && /[a-zA-Z\d]/.test(character)) return CONTROLS[character] ?? refuse(`\\${character}`);
    return !backslash && character === "\\" ? refuse("a lone backslash") : (character.codePointAt(0) as number);
  }

  #range(first: number, last: number): CharacterSet {
    const set = this.alphabet.range(first, last);
    if (!this.#ignoresCase) return set;
    if (last > 127 && (first < last || /\p{Cased}/u.test(String.fromCodePoint(last)))) refuse("case beyond ASCII");
    const cases = [set];
    for (let code = first; code <= Math.min(last, 127); code++) {
      const letter = String.fromCharCode(code).toLowerCase();
      for (const other of letter + letter.toUpperCase() + (THIRD_CASES[letter] ?? "")) {
        cases.push(this.alphabet.range(other.charCodeAt(0), other.charCodeAt(0)));
      }
    }
    return union(cases);
  }
}

/** Throws a SyntaxError for a pattern that is malformed or that a scanner can't express. */
export function parsePattern(source: string): Pattern {
  if (source.length > MAX_LENGTH) refuse("such a long pattern");
  const parser = new Parser(source);
  const expression = parser.parse();
  return canBeEmpty(expression) ? refuse("an empty match") : { expression, alphabet: parser.alphabet };
}
