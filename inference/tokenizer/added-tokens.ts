// Finds a tokenizer's added tokens in a text, by the rules of the Rust library.
import { markersIn } from "../../chat/probe/markers.ts";

export interface AddedToken {
  id: number;
  content: string;
  /** Whether request data is kept from spelling it. */
  control: boolean;
  special: boolean;
  normalized: boolean;
  single_word: boolean;
  lstrip: boolean;
  /** llama.cpp's tokens swallow only ASCII's whitespace. */
  rstrip: boolean | "ascii";
}

/** A token with the whitespace it swallows, or the text between two tokens. */
export interface Section {
  start: number;
  end: number;
  token?: AddedToken;
  /** Whether it is an escaped token or the text after one, which a tokenizer must not give a leading space. */
  continues?: boolean;
}

/** Says whether the control token spelled from `start` to `end` may be one. If not, it is plain text. */
export interface Guard {
  (start: number, end: number, token: string): boolean;
  /** Whether such a text is tokenized apart from the text around it, as under transformers' `sanitize_control_tokens`. */
  isolates?: boolean;
}

/** A node of a trie. Most have one child, which is quicker to find without a Map. */
class Node {
  token: AddedToken | undefined = undefined;
  #unit = -1;
  #child: Node | undefined = undefined;
  #others: Map<number, Node> | undefined = undefined;

  childAt(unit: number): Node | undefined {
    return unit === this.#unit ? this.#child : this.#others?.get(unit);
  }

  addChild(unit: number): Node {
    const child = new Node();
    if (this.#child) this.#others = (this.#others ?? new Map()).set(unit, child);
    else [this.#unit, this.#child] = [unit, child];
    return child;
  }
}

const WORD = "[\\p{Alphabetic}\\p{M}\\p{Nd}\\p{Pc}\\p{Join_Control}]";
const AFTER_WORD = new RegExp(`(?<=${WORD})`, "uy");
const BEFORE_WORD = new RegExp(WORD, "uy");
const SPACE = /\p{White_Space}/uy;
const ASCII_SPACE = /[\t-\r ]/y;

function matchesAt(pattern: RegExp, text: string, offset: number): boolean {
  pattern.lastIndex = offset;
  return pattern.test(text);
}

/** Tokenizers also add words, whitespace and runs of punctuation, which a model may spell as it likes. */
export function looksLikeMarker({ content, special }: AddedToken): boolean {
  return /[^\p{L}\p{N}\s_]/u.test(content) && (special || /\p{L}/u.test(content) || markersIn(content).length > 0);
}

type Match = Section & { token: AddedToken };

function addPlain(sections: Section[], start: number, end: number, continues: boolean): void {
  if (start < end) sections.push({ start, end, token: undefined, continues });
}

/** Adds the text from `start` to `end`, cut around the escaped tokens in it, and empties that list. */
function addText(sections: Section[], start: number, end: number, escaped: Section[]): void {
  let done = start;
  for (let index = 0; index < escaped.length; index++) {
    const token = escaped[index];
    if (token.start < done || token.end > end) continue;
    addPlain(sections, done, token.start, done > start);
    addPlain(sections, token.start, token.end, true);
    done = token.end;
  }
  addPlain(sections, done, end, done > start);
  if (escaped.length) escaped.length = 0;
}

export class TokenFinder {
  readonly #root = new Node();
  /** What a token may start with. A string is quicker to search for, and most tokenizers have only `<`. */
  readonly #starts: RegExp | string;

  constructor(spellings: [spelling: string, token: AddedToken][]) {
    for (const [spelling, token] of spellings) {
      let node = this.#root;
      for (let index = 0; index < spelling.length; index++) {
        const unit = spelling.charCodeAt(index);
        node = node.childAt(unit) ?? node.addChild(unit);
      }
      node.token = token;
    }
    const starts = [...new Set(spellings.flatMap(([spelling]) => spelling[0] ?? []))];
    const codes = starts.map((start) => `\\u${start.charCodeAt(0).toString(16).padStart(4, "0")}`);
    this.#starts = starts.length === 1 ? starts[0] : new RegExp(`[${codes.join("")}]`, "g");
  }

  /** -1 if no token can start at `from` or after. */
  #nextStart(text: string, from: number): number {
    const starts = this.#starts;
    if (typeof starts === "string") return text.indexOf(starts, from);
    return matchesAt(starts, text, from) ? starts.lastIndex - 1 : -1;
  }

  /** The longest token at `start` that the guard allows. The others go into `escaped`. */
  #match(text: string, start: number, guard: Guard | undefined, escaped: Section[]): Match | undefined {
    for (let limit = text.length; ; ) {
      let token: AddedToken | undefined;
      let end = start;
      let node: Node | undefined = this.#root;
      for (let index = start; node && index < limit; index++) {
        node = node.childAt(text.charCodeAt(index));
        if (!node?.token) continue;
        token = node.token;
        end = index + 1;
      }
      if (!token) return undefined;
      if (!guard || !token.control || guard(start, end, token.content)) return { start, end, token, continues: false };
      if (guard.isolates) escaped.push({ start, end });
      limit = end - 1;
    }
  }

  split(text: string, guard?: Guard): Section[] {
    const sections: Section[] = [];
    const escaped: Section[] = [];
    let done = 0;
    for (let at = this.#nextStart(text, 0), from = 0; at >= 0; at = this.#nextStart(text, from)) {
      from = at + 1;
      const found = this.#match(text, at, guard, escaped);
      if (!found) continue;
      from = found.end;
      const { single_word, lstrip, rstrip } = found.token;
      if (single_word && (matchesAt(AFTER_WORD, text, found.start) || matchesAt(BEFORE_WORD, text, from))) continue;
      while (lstrip && found.start > done && matchesAt(SPACE, text, found.start - 1)) found.start--;
      while (rstrip && matchesAt(rstrip === "ascii" ? ASCII_SPACE : SPACE, text, found.end)) found.end++;
      addText(sections, done, found.start, escaped);
      sections.push(found);
      done = found.end;
    }
    addText(sections, done, text.length, escaped);
    return sections;
  }
}
