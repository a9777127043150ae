// Normalized text to ids. The text is written as UTF-8 once, and a word is only a range of those bytes.
import { Spelling } from "./bpe/spelling.ts";
import { LETTER_UNITS } from "./byte-letters.ts";
import { IdCache, INLINE_BYTES } from "./id-cache.ts";
import { IdList } from "./id-list.ts";
import type { ByteSplitter } from "./split/splitter.ts";
import type { Steps } from "./steps.ts";
import { pointAt, sizeOfCharacter, Utf8Text } from "./utf8.ts";

/** What encoding needs of a BPE model, or of another kind. `Bpe` describes the members. */
export interface WordModel {
  isPlain: boolean;
  takesWholeWords: boolean;
  pieceSplitter(byteLevel: boolean, space: number): ByteSplitter | undefined;
  takeWhole(word: Spelling, ids: IdList): boolean;
  merge(word: Spelling, ids: IdList): void;
}

const LIMITS = { slots: 1 << 22, pool: 4e6, longestText: 256 };
/** The cache's two kinds of text. Under `ignore_merges` a word that is a token is taken whole, but a piece is not. */
const MERGED = 0;
const WHOLE = 1;
const USUAL_ENDS = 4096;
const MOST_KEPT_ENDS = 1 << 18;

const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

const withRoom = (ends: Int32Array, count: number): Int32Array =>
  count > ends.length ? new Int32Array(Math.max(count, 2 * ends.length)) : ends;

export class WordEncoder {
  /** The text that is being encoded. */
  readonly source: Utf8Text = new Utf8Text();
  readonly cache: IdCache = new IdCache(LIMITS, (start, end, kind, ids) => {
    const word = this.#spell(start, end);
    if (kind === MERGED || !this.#model.takeWhole(word, ids)) this.#model.merge(word, ids);
  });
  /** Whether a text's tokens spell it in order, but for unknown characters. */
  readonly keepsText: boolean;
  readonly #model: WordModel;
  readonly #steps: Steps;
  readonly #wordKind: number;
  readonly #spelling = new Spelling();
  readonly #ids = new IdList();
  #wordEnds: Int32Array = new Int32Array(USUAL_ENDS);
  #pieceEnds: Int32Array = new Int32Array(USUAL_ENDS);
  /** Made at its first use, which for a vocabulary of bytes may never come. Null if the model has none. */
  #pieces: ByteSplitter | null | undefined;

  constructor(model: WordModel, steps: Steps) {
    this.#model = model;
    this.#steps = steps;
    this.#wordKind = model.takesWholeWords ? WHOLE : MERGED;
    this.keepsText = model.isPlain && steps.splitter !== undefined;
  }

  /** `first` says that the text starts the whole prompt. */
  appendIds(text: string, first: boolean, ids: IdList): void {
    const steps = this.#steps;
    if (!steps.splitter) for (const word of steps.split(text, first)) this.#appendWord(word, ids);
    else if (text) {
      const { bytes, length } = this.source.write(steps.prefixOf(text, first) + text);
      this.#wordEnds = withRoom(this.#wordEnds, length);
      this.#appendWords(steps.splitter.split(bytes, 0, length, this.#wordEnds), ids);
    }
  }

  #appendWord(word: string, ids: IdList): void {
    this.#wordEnds[0] = this.source.write(word).length;
    if (word) this.#appendWords(1, ids);
  }

  /** A long word is cut into pieces, unless it is a run of ASCII that the pre-tokenizer has already made short. */
  #appendWords(count: number, ids: IdList): void {
    const { cache } = this;
    const { bytes, view } = this.source;
    const { byteLevel } = this.#steps;
    const ends = this.#wordEnds;
    const kind = this.#wordKind;
    let done = 0;
    let doneAt = 0;
    for (let index = 0, start = 0; index < count; start = ends[index++]) {
      const end = ends[index];
      if (end - start <= INLINE_BYTES || (byteLevel && bytes[end - 1] < 0x80)) continue;
      cache.appendIds(view, doneAt, ends, done, index, kind, ids);
      this.#appendPieces(start, end, ids);
      done = index + 1;
      doneAt = end;
    }
    cache.appendIds(view, doneAt, ends, done, count, kind, ids);
  }

  /** Leaves the pieces' ends in `#pieceEnds`, and gives their number. */
  #cut(start: number, end: number): number {
    if (this.#pieces === undefined)
      this.#pieces = this.#model.pieceSplitter(this.#steps.byteLevel, this.#steps.space) ?? null;
    this.#pieceEnds = withRoom(this.#pieceEnds, end - start);
    this.#pieceEnds[0] = end;
    return this.#pieces ? this.#pieces.split(this.source.bytes, start, end, this.#pieceEnds) : 1;
  }

  #appendPieces(start: number, end: number, ids: IdList): void {
    const count = this.#cut(start, end);
    const kind = count === 1 ? this.#wordKind : MERGED;
    if (kind !== this.#wordKind && this.#model.takeWhole(this.#spell(start, end), ids)) return;
    this.cache.appendIds(this.source.view, start, this.#pieceEnds, 0, count, kind, ids);
  }

  /** A range of the source as the vocabulary spells it. The result holds until the next call. */
  #spell(start: number, end: number): Spelling {
    const { bytes } = this.source;
    const { byteLevel, space } = this.#steps;
    const spelling = this.#spelling;
    const units = spelling.reset(end - start);
    if (byteLevel) {
      for (let at = start; at < end; at++) units[at - start] = LETTER_UNITS[bytes[at]];
      return spelling;
    }
    let length = 0;
    for (let at = start; at < end; at += sizeOfCharacter(bytes[at])) {
      const point = bytes[at] < 0x80 ? bytes[at] : pointAt(bytes, at);
      if (point > 0xffff) units[length++] = 0xd7c0 + (point >> 10);
      units[length++] = point > 0xffff ? 0xdc00 | (point & 0x3ff) : point === 0x20 ? space : point;
    }
    spelling.length = length;
    return spelling;
  }

  /** The smallest parts of a text that `encodeWord` can take one at a time. */
  piecesOf(text: string, first: boolean): string[] {
    const words = this.#steps.split(text, first);
    if (this.#steps.byteLevel || this.#model.takesWholeWords) return words;
    return words.flatMap((word) => {
      const { bytes, length } = this.source.write(word);
      const count = this.#cut(0, length);
      const ends = Array.from(this.#pieceEnds.subarray(0, count));
      return ends.map((end, index) => decoder.decode(bytes.subarray(ends[index - 1] ?? 0, end)));
    });
  }

  encodeWord(word: string): number[] {
    this.#appendWord(word, this.#ids);
    return this.#ids.take();
  }

  /** The ids of a word as the vocabulary spells it. */
  encodeSpelled(word: string): number[] {
    const spelling = this.#spelling.clear().append(word);
    if (!this.#model.takeWhole(spelling, this.#ids)) this.#model.merge(spelling, this.#ids);
    return this.#ids.take();
  }

  /** Lets go of the last text, and of the room that a long one took. */
  release(): void {
    this.source.clear();
    this.#spelling.clear();
    if (this.#wordEnds.length > MOST_KEPT_ENDS) this.#wordEnds = new Int32Array(USUAL_ENDS);
    if (this.#pieceEnds.length > MOST_KEPT_ENDS) this.#pieceEnds = new Int32Array(USUAL_ENDS);
  }
}
