import { LRUCache } from "lru-cache";
import { ANY_HOLE, HOLE, type Unit, unitsOf } from "./pattern.ts";

const NAME = /[\p{L}\p{N}_.:/@$+-]{1,256}/uy;
const WORDS: Record<string, RegExp> = {
  [HOLE.name]: NAME,
  [HOLE.id]: NAME,
  [HOLE.number]: /\d+/y,
  [HOLE.key]: /[^\n<>"=(){}[\],]{1,256}/y,
};
const BLANK = /\s*/y;

const knownUnits = new LRUCache<string, Unit[]>({ max: 4096, memoMethod: unitsOf });

/** The first thing that a pattern needs, to search for. */
export const anchorOf = (pattern: string): string => knownUnits.memo(pattern)[0]?.text ?? "";

/** Reads what stands in a hole that is not a word, and tells whether it could. */
export type HoleReader = (hole: string) => boolean;

/** A place in a reply that may not be whole yet. */
export class Cursor {
  /** Set once more text could have changed the outcome of something that was tried. */
  hitEnd = false;
  /** The words that were read, by their holes. */
  words: Record<string, string> = {};

  constructor(
    readonly text: string,
    public at = 0,
  ) {}

  /** Runs `read`, and goes back if it gives nothing. */
  attempt<T>(read: () => T): T {
    const { at, words } = this;
    const result = read();
    if (result === undefined || result === false) Object.assign(this, { at, words });
    return result;
  }

  take(expression: RegExp): string | undefined {
    expression.lastIndex = this.at;
    const found = expression.exec(this.text)?.[0];
    this.at += found?.length ?? 0;
    this.hitEnd ||= this.at === this.text.length;
    return found;
  }

  /** Skips whitespace, and tells whether that is all that is left. */
  atEnd(): boolean {
    this.take(BLANK);
    return this.at === this.text.length;
  }

  /** Reads `wanted` after any whitespace. */
  accept(wanted: string): boolean {
    const start = this.at;
    this.atEnd();
    const found = this.text.startsWith(wanted, this.at);
    if (!found && this.text.length - this.at < wanted.length)
      this.hitEnd ||= wanted.startsWith(this.text.slice(this.at));
    this.at = found ? this.at + wanted.length : start;
    return found;
  }

  private word(hole: string, next: Unit | undefined): boolean {
    this.atEnd();
    const start = this.at;
    let word = this.take(WORDS[hole]) ?? "";
    // A name may hold the character that follows it, as in "functions.files:read:0".
    const end = next ? (hole === HOLE.key ? word.indexOf(next.text) : word.lastIndexOf(next.text)) : -1;
    word = (end > 0 ? word.slice(0, end) : word).trimEnd();
    this.at = start + word.length;
    this.words = { ...this.words, [hole]: word };
    return word !== "";
  }

  /** Reads a pattern, with any whitespace between its units. */
  match(pattern: string, readHole?: HoleReader): boolean {
    const units = knownUnits.memo(pattern);
    const read = ({ text, end }: Unit, place: number): boolean => {
      if (ANY_HOLE.test(text)) return text in WORDS ? this.word(text, units[place + 1]) : !!readHole?.(text);
      // The word "all" is not the start of "allow".
      return this.accept(text) && !(/\w\s/.test(pattern.slice(end - 1, end + 1)) && this.take(/\w/y));
    };
    return this.attempt(() => units.every(read));
  }
}
