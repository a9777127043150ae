// Finds where in a text each of its tokens stands, for masks and for control tokens that merges have made.
import { badRequest } from "../../runtime/chat/request.ts";
import type { Guard } from "./added-tokens.ts";
import { Alignment } from "./alignment.ts";
import { byteToken } from "./bpe/bpe.ts";
import { utf8, utf8Length } from "./utf8.ts";
import type { Vocabulary } from "./vocabulary.ts";

/** The index of the token with the first or last byte of the character at an offset. */
export type TokenAt = (offset: number, byte: "first" | "last") => number;

/** A token's measure is these two bits, and above them the UTF-16 units of the characters that start in it. */
const MEASURED = 1;
const STARTS_INSIDE = 2;

export class TokenPlaces {
  readonly #vocabulary: Vocabulary;
  readonly #isControl: Uint8Array;
  /** By id, filled as they are needed. */
  #measures: Int32Array | undefined;

  constructor(vocabulary: Vocabulary, isControl: Uint8Array) {
    this.#vocabulary = vocabulary;
    this.#isControl = isControl;
  }

  /** `ids` are those of `text`, which is normalized. */
  locate(text: string, first: boolean, ids: number[]): TokenAt {
    return this.#byMeasures(text, first, ids) ?? this.byWords(text, first).tokenAt;
  }

  #measure(id: number): number {
    const bytes = this.#vocabulary.spelledBytesOf(id);
    let units = 0;
    for (const byte of bytes) if ((byte & 0xc0) !== 0x80) units += byte >= 0xf0 ? 2 : 1;
    return (units << 2) | ((bytes[0] & 0xc0) === 0x80 ? STARTS_INSIDE : 0) | MEASURED;
  }

  /** Where the tokens spell the text and nothing else, their lengths place them. */
  #byMeasures(text: string, first: boolean, ids: number[]): TokenAt | undefined {
    const { steps, words, size, unknownId } = this.#vocabulary;
    if (!words.keepsText) return undefined;
    this.#measures ??= new Int32Array(size);
    const measures = this.#measures;
    const lead = Number(steps.addsSpace(text, first));
    let total = 0;
    for (let index = 0; index < ids.length; index++) {
      const id = ids[index];
      if (id === unknownId) return undefined;
      measures[id] ||= this.#measure(id);
      total += measures[id] >> 2;
    }
    if (!total || total !== lead + text.length) return undefined;
    let found = 0;
    let start = 0;
    return (offset, byte) => {
      if (offset === 0 && byte === "first") return 0;
      const position = lead + offset;
      while (start > position) start -= measures[ids[--found]] >> 2;
      while (found < ids.length - 1 && start + (measures[ids[found]] >> 2) <= position)
        start += measures[ids[found++]] >> 2;
      let last = found;
      let end = start + (measures[ids[found]] >> 2);
      while (
        byte === "last" &&
        end === position + 1 &&
        last < ids.length - 1 &&
        measures[ids[last + 1]] & STARTS_INSIDE
      )
        end += measures[ids[++last]] >> 2;
      return last;
    };
  }

  /** Offsets, the guard's too, are in `text`, which is normalized. Positions count the bytes of its words. */
  byWords(text: string, first: boolean, guard?: Guard): { ids: number[]; tokenAt: TokenAt } {
    const vocabulary = this.#vocabulary;
    const spellings = vocabulary.words.piecesOf(text, first);
    const words = spellings.map((word) => vocabulary.words.encodeWord(word));
    const alignment = new Alignment(text, (slice) => utf8Length(vocabulary.steps.split(slice, first).join("")));
    const isControl = (id: number): boolean => this.#isControl[id] === 1;
    if (guard && words.some((ids) => ids.some(isControl))) {
      const ends = this.#endsOf(spellings, words);
      let index = -1;
      for (const [place, ids] of words.entries()) {
        words[place] = ids.flatMap((id) => {
          index++;
          if (!isControl(id)) return id;
          const token = vocabulary.tokenOf(id) as string;
          // An unknown character is no control token, though it gets the id of one.
          if (id === vocabulary.unknownId && !spellings[place].includes(token)) return id;
          const [start, last] = [ends[index - 1] ?? 0, ends[index] - 1].map((byte) => alignment.offsetOf(byte));
          return guard(start, last + 1, token) ? id : this.#spellOut(token);
        });
      }
    }
    let ends: number[] | undefined;
    let found = 0;
    const tokenAt: TokenAt = (offset, byte) => {
      ends ??= this.#endsOf(spellings, words);
      const position = byte === "first" ? alignment.positionOf(offset) : alignment.positionOf(offset + 1) - 1;
      while (found > 0 && ends[found - 1] > position) found--;
      while (found < ends.length - 1 && ends[found] <= position) found++;
      return found;
    };
    return { ids: words.flat(), tokenAt };
  }

  /** The position at which each token ends. A token of unknown width misplaces no more than its own word. */
  #endsOf(spellings: string[], words: number[][]): number[] {
    const ends: number[] = [];
    let start = 0;
    for (const [index, ids] of words.entries()) {
      const limit = start + utf8Length(spellings[index]);
      let end = start;
      const bytes = ids.includes(this.#vocabulary.unknownId as number) ? utf8(spellings[index]) : undefined;
      for (const id of ids) {
        end = Math.min(limit, end + this.#vocabulary.widthOf(id));
        // The unknown token stands for a whole character.
        while (bytes && id === this.#vocabulary.unknownId && (bytes[end - start] & 0xc0) === 0x80) end++;
        ends.push(end);
      }
      if (ids.length) ends[ends.length - 1] = limit;
      start = limit;
    }
    return ends;
  }

  /** A control token that is also one of the model's own, as smaller tokens. */
  #spellOut(token: string): number[] {
    const vocabulary = this.#vocabulary;
    return [...token].flatMap((character) => {
      const ids = vocabulary.words.encodeSpelled(character);
      if (ids.every((id) => !this.#isControl[id] || id === vocabulary.unknownId)) return ids;
      return Array.from(
        utf8(character),
        (byte) =>
          vocabulary.idOf(byteToken(byte)) ??
          badRequest(`The request holds the control token ${token}, which this tokenizer can't write as plain text`),
      );
    });
  }
}
