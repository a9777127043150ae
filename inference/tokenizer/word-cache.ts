import { Spelling } from "./bpe/spelling.ts";
import { NONE, SpellingMap } from "./bpe/spelling-map.ts";

const MOST_WORDS = 65_536;
const LONGEST_WORD = 64;

/** Adds the ids of a word to a list. */
export type WordEncoder = (word: Spelling, ids: number[]) => void;

/** Remembers the ids of short words. It starts afresh when it is full. */
export class WordCache {
  /** A word is found only by the owner that it was remembered for. This 16-bit number ends each key. */
  owner = 0;
  readonly #encode: WordEncoder;
  readonly #word = new Spelling();
  #places = new SpellingMap();
  /** For each word, the number of its ids and then those. One list is quicker to read than one for each. */
  #records: number[] = [];
  #size = 0;

  constructor(encode: WordEncoder) {
    this.#encode = encode;
  }

  /** Adds the ids of the word from `start` to `end` of a text. */
  appendIds(text: string, start: number, end: number, ids: number[]): void {
    const word = this.#word.clear().append(text, start, end);
    if (word.length > LONGEST_WORD) {
      this.#encode(word, ids);
      this.#word.clear();
      return;
    }
    word.push(this.owner);
    const found = this.#places.find(word, 0, word.length);
    const place = found === NONE ? this.#remember(word) : found;
    const records = this.#records;
    for (let at = place + 1, last = place + records[place]; at <= last; at++) ids.push(records[at]);
  }

  #remember(word: Spelling): number {
    if (this.#size >= MOST_WORDS) this.clear();
    const records = this.#records;
    const place = records.push(0) - 1;
    word.length--;
    this.#encode(word, records);
    word.push(this.owner);
    records[place] = records.length - place - 1;
    this.#places.set(word, place);
    this.#size++;
    return place;
  }

  clear(): void {
    this.#places = new SpellingMap();
    this.#records = [];
    this.#size = 0;
  }
}
