// Normalized text to ids. The text is written as UTF-8 once, and the kernel takes its words as ranges of those bytes.
import { Spelling } from "./bpe/spelling.ts";
import { LETTER_UNITS } from "./byte-letters.ts";
import { IdList } from "./id-list.ts";
import { CACHE_HEADER, END, KIND, START, TAG } from "./kernel/cache.ts";
import {
  ID_COUNT,
  IS_BYTE_LEVEL,
  LETTERS,
  LONE_KEY,
  NONE,
  OUTPUT,
  SEED,
  SPACE_AS,
  UNIT_IDS,
  WORD_CACHE,
} from "./kernel/layout.ts";
import { ALL_DONE, BLOCK_DONE, LONGEST_CACHED } from "./kernel/words.ts";
import { Machine } from "./machine.ts";
import { type ByteSplitter, byteSplitterOf } from "./split/splitter.ts";
import type { Steps } from "./steps.ts";

/** What encoding needs of a BPE model, or of another kind. `Bpe` describes the members. */
export interface WordModel {
  isPlain: boolean;
  takesWholeWords: boolean;
  allocate?(machine: Machine): () => void;
  takeWhole(word: Spelling, ids: IdList): boolean;
  merge(word: Spelling, ids: IdList, machine: Machine): void;
}

// In bytes. A slot takes 32, and up to three in four are used.
const MOST_WORD_SLOTS = 1 << 22;
const LEAST_WORD_SLOTS = 1 << 17;
const WORD_POOL = 4e6;
const STRETCH_POOL = 12e6;
/** In UTF-16 units. A shorter stretch costs more to keep than its few words cost to look up. */
const SHORTEST_STRETCH = 96;
const LONGEST_STRETCH = 2e6;
/** A text takes five times its size. */
const TEXT_ROOM = 1 << 24;

const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

const isWorthKeeping = ({ length }: string): boolean => length >= SHORTEST_STRETCH && length <= LONGEST_STRETCH;

export class WordEncoder {
  /** A text is found in the caches only by the owner that it was remembered for, which is a 16-bit number. */
  owner = 0;
  /** Whether a text's tokens spell it in order, but for unknown characters. */
  readonly keepsText: boolean;
  readonly #machine = new Machine();
  readonly #model: WordModel;
  readonly #steps: Steps;
  readonly #splitter: ByteSplitter | undefined;
  readonly #wordCache: number;
  /** A chat repeats all but its last stretches at every turn. */
  readonly #stretchCache: number;
  readonly #spelling = new Spelling();
  readonly #ids = new IdList();

  constructor(model: WordModel, steps: Steps, tokenCount: number) {
    const machine = this.#machine;
    this.#model = model;
    this.#steps = steps;
    this.#splitter = byteSplitterOf(steps.splitting, machine);
    this.keepsText = model.isPlain && this.#splitter !== undefined;
    const slots = Math.min(MOST_WORD_SLOTS, Math.max(LEAST_WORD_SLOTS, 2 ** (38 - Math.clz32(tokenCount))));
    this.#wordCache = machine.allocate(CACHE_HEADER + slots + WORD_POOL);
    this.#stretchCache = machine.allocate(CACHE_HEADER + slots / 2 + STRETCH_POOL);
    const fill = model.allocate?.(machine);
    machine.open(TEXT_ROOM);
    // Without it, one caller could tell from a slot's timing what another's text is.
    machine.set(SEED, crypto.getRandomValues(new Int32Array(1))[0]);
    machine.set(IS_BYTE_LEVEL, Number(steps.byteLevel));
    machine.set(SPACE_AS, steps.space);
    machine.set(WORD_CACHE, this.#wordCache);
    machine.copy(LETTERS, LETTER_UNITS);
    machine.ints.fill(NONE, UNIT_IDS >> 2, (UNIT_IDS >> 2) + 0x10000);
    machine.kernel.openCache(this.#wordCache, slots, WORD_POOL);
    machine.kernel.openCache(this.#stretchCache, slots / 2, STRETCH_POOL);
    fill?.();
    machine.release();
  }

  /** Metaspace may prefix only the stretch that starts the prompt, so that is another kind. */
  #findStretch(text: string, first: boolean): number {
    const machine = this.#machine;
    machine.write(text);
    return machine.kernel.findText(
      this.#stretchCache,
      machine.start,
      machine.end,
      (this.owner << 8) | (first ? KIND : 0),
    );
  }

  /** Adds the ids of a text, if `remember` was given them. */
  recall(text: string, first: boolean, ids: IdList): boolean {
    const slot = isWorthKeeping(text) ? this.#findStretch(text, first) : 0;
    if (!slot) return false;
    const { ints, kernel } = this.#machine;
    ids.append(ints, kernel.idsIn(slot) >> 2, kernel.countIn(slot));
    return true;
  }

  /** Keeps the ids from `from` on for the text that `recall` has just missed. */
  remember(text: string, ids: IdList, from: number): void {
    if (!isWorthKeeping(text)) return;
    this.#machine.write(text);
    this.#keep(this.#stretchCache, LONE_KEY, ids, from);
  }

  #keep(cache: number, key: number, { items, length }: IdList, from: number): void {
    const address = this.#machine.kernel.admit(cache, key, length - from);
    if (address) this.#machine.ints.set(items.subarray(from, length), address >> 2);
  }

  emptyCaches(): void {
    this.#machine.kernel.clearCache(this.#wordCache);
    this.#machine.kernel.clearCache(this.#stretchCache);
  }

  /** `first` says that the text starts the whole prompt. */
  appendIds(text: string, first: boolean, ids: IdList): void {
    const machine = this.#machine;
    if (!this.#splitter) for (const word of this.#steps.split(text, first)) this.#appendWord(word, ids);
    else if (text) {
      machine.write(text);
      let { start } = machine;
      if (this.#steps.addsSpace(text, first)) machine.bytes[--start] = 0x20;
      this.#appendWords(start, this.#splitter.split(start), ids);
    }
  }

  #appendWord(word: string, ids: IdList): void {
    if (!word) return;
    const machine = this.#machine;
    machine.write(word);
    machine.set(machine.ends, machine.end);
    this.#appendWords(machine.start, 1, ids);
  }

  #appendWords(start: number, count: number, ids: IdList): void {
    const machine = this.#machine;
    const owner = this.owner << 8;
    for (let status = machine.kernel.startWords(start, machine.ends, count, owner); ; ) {
      ids.append(machine.ints, OUTPUT >> 2, machine.ints[ID_COUNT >> 2]);
      if (status === ALL_DONE) return;
      if (status !== BLOCK_DONE) this.#appendUnusual(status, ids);
      status = machine.kernel.encodeWords(owner);
    }
  }

  /** Encodes the word that the kernel has handed back by its key. */
  #appendUnusual(key: number, ids: IdList): void {
    const machine = this.#machine;
    const start = machine.ints[(key + START) >> 2];
    const end = machine.ints[(key + END) >> 2];
    const units = machine.spare(2 * (end - start));
    const length = machine.kernel.spell(start, end, units);
    const word = this.#spelling;
    word.reset(length).set(new Uint16Array(machine.bytes.buffer, units, length));
    const from = ids.length;
    if (!(machine.ints[(key + TAG) >> 2] & KIND && this.#model.takeWhole(word, ids)))
      this.#model.merge(word, ids, machine);
    if (end - start <= LONGEST_CACHED) this.#keep(this.#wordCache, key, ids, from);
  }

  /** The smallest parts of a text that `encodeWord` can take one at a time. */
  piecesOf(text: string, first: boolean): string[] {
    const words = this.#steps.split(text, first);
    if (this.#steps.byteLevel || this.#model.takesWholeWords) return words;
    const machine = this.#machine;
    const pieces: string[] = [];
    for (const word of words) {
      machine.write(word);
      for (let at = machine.start, end = at; at < machine.end; at = end) {
        end = machine.kernel.endOfPiece(at, machine.end);
        pieces.push(decoder.decode(machine.bytes.subarray(at, end)));
      }
    }
    return pieces;
  }

  encodeWord(word: string): number[] {
    this.#appendWord(word, this.#ids);
    return this.#ids.take();
  }

  /** The ids of a word as the vocabulary spells it. */
  encodeSpelled(word: string): number[] {
    const spelling = this.#spelling.clear().append(word);
    if (!this.#model.takeWhole(spelling, this.#ids)) this.#model.merge(spelling, this.#ids, this.#machine);
    return this.#ids.take();
  }

  /** Lets go of the last text, and of the room that a long one took. */
  release(): void {
    this.#machine.release();
    this.#spelling.clear();
  }
}
