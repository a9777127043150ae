import { Spelling } from "./bpe/spelling.ts";
import { NONE, SpellingMap } from "./bpe/spelling-map.ts";

const MOST_WORDS = 65_536;
const LONGEST_WORD = 64;

/** Remembers the ids of short words. It starts afresh when it is full. */
export class WordCache {
  readonly #encode: (word: string) => number[];
  readonly #key = new Spelling();
  #places = new SpellingMap();
  #ids: number[][] = [];

  constructor(encode: (word: string) => number[]) {
    this.#encode = encode;
  }

  idsOf(word: string): readonly number[] {
    if (word.length > LONGEST_WORD) return this.#encode(word);
    const place = this.#places.find(this.#key.clear().append(word), 0, word.length);
    if (place !== NONE) return this.#ids[place];
    if (this.#ids.length >= MOST_WORDS) this.clear();
    const ids = this.#encode(word);
    this.#places.set(this.#key, this.#ids.push(ids) - 1);
    return ids;
  }

  clear(): void {
    this.#places = new SpellingMap();
    this.#ids = [];
  }
}
