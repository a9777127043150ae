// Byte-pair encoding on ids, as the Rust library does it. That of @huggingface/tokenizers works on strings, and
// handles unknown characters after merging, which gives other ids.
import { forEachByte, isPairAt } from "../utf8.ts";
import { Spelling } from "./spelling.ts";
import { NONE, type SpellingMap } from "./spelling-map.ts";
import { Symbols } from "./symbols.ts";
import { type BpeLists, type BpeTables, requireId, SPACE, SPACE_UNIT } from "./tables.ts";

export interface BpeConfig extends BpeLists {
  unk_token?: string | null;
  fuse_unk?: boolean;
  byte_fallback?: boolean;
  ignore_merges?: boolean;
  end_of_word_suffix?: string | null;
}

/** Gives the end of the piece of a word that starts at an offset. */
export type PieceFinder = (word: string, start: number) => number;

export const byteToken = (byte: number): string => `<0x${byte.toString(16).toUpperCase().padStart(2, "0")}>`;

export class Bpe {
  readonly ids: SpellingMap;
  readonly #config: BpeConfig;
  readonly #beforeSpace: Set<string>;
  /** The id of each token that is one UTF-16 unit. All are `NONE` where a character's place changes its token. */
  readonly #unitIds = new Int32Array(0x10000).fill(NONE);
  readonly #byteIds: number[];
  readonly #unknownToken: Spelling;
  readonly #token = new Spelling();
  readonly #symbols: Symbols;

  constructor(config: BpeConfig, tables: BpeTables) {
    this.ids = tables.ids;
    this.#config = { ...config, vocab: {}, merges: [] };
    this.#beforeSpace = tables.beforeSpace;
    this.#byteIds = Array.from({ length: 256 }, (_, byte) => this.ids.get(byteToken(byte)) ?? NONE);
    this.#unknownToken = new Spelling().append(config.unk_token ?? "");
    this.#symbols = new Symbols(tables.indexMerges());
    if (config.continuing_subword_prefix || config.end_of_word_suffix) return;
    const letter = new Spelling().append(" ");
    for (let unit = 0; unit < 0x10000; unit++) {
      letter.units[0] = unit;
      if (unit < 0xd800 || unit >= 0xe000) this.#unitIds[unit] = this.ids.find(letter, 0, 1);
    }
  }

  /**
   * A SentencePiece-style vocabulary takes a whole section as one word. This finds shorter pieces that give the same
   * ids: it cuts before each space that no merge joins to the character before it.
   */
  pieceFinder(): PieceFinder | undefined {
    const { unk_token, ignore_merges, continuing_subword_prefix, end_of_word_suffix } = this.#config;
    if (!unk_token || ignore_merges || continuing_subword_prefix || end_of_word_suffix) return;
    if (this.ids.get(SPACE) === undefined) return;
    const lefts = [...this.#beforeSpace];
    // These stand for other characters than they spell.
    if (lefts.some((left) => left.endsWith(unk_token) || /<0x..>$/.test(left))) return;
    const isJoiner = new Uint8Array(0x10000);
    for (const left of lefts) isJoiner[left.charCodeAt(left.length - 1)] = 1;
    return (word, start) => {
      let end = start + 1;
      while (end < word.length && (word.charCodeAt(end) !== SPACE_UNIT || isJoiner[word.charCodeAt(end - 1)])) end++;
      return end;
    };
  }

  /** The token for the character from `start` to `end` of a word. It holds until the next call. */
  #tokenAt(word: Spelling, start: number, end: number): Spelling {
    const { continuing_subword_prefix: prefix, end_of_word_suffix: suffix } = this.#config;
    const token = this.#token.clear().append((start > 0 && prefix) || "");
    for (let index = start; index < end; index++) token.push(word.units[index]);
    return token.append((end === word.length && suffix) || "");
  }

  #unknownId(): number {
    const token = this.#unknownToken;
    return requireId(this.ids, token, 0, token.length);
  }

  /** Each character's id, or those of its bytes, or the unknown token's. */
  #addSymbols(word: Spelling, symbols: Symbols): void {
    const { unk_token, fuse_unk, byte_fallback } = this.#config;
    const { units, length } = word;
    let unknown = false;
    for (let start = 0, end = 1; start < length; start = end++) {
      let id = this.#unitIds[units[start]];
      if (id === NONE) {
        if (isPairAt(units, start, length)) end++;
        const token = this.#tokenAt(word, start, end);
        id = this.ids.find(token, 0, token.length);
        if (id === NONE) {
          if (byte_fallback && this.#addBytes(token, symbols)) continue;
          if (unknown && !fuse_unk) symbols.push(this.#unknownId());
          unknown = Boolean(unk_token);
          continue;
        }
      }
      if (unknown) symbols.push(this.#unknownId());
      unknown = false;
      symbols.push(id);
    }
    if (unknown) symbols.push(this.#unknownId());
  }

  /** False if the vocabulary lacks any of the bytes. */
  #addBytes(token: Spelling, symbols: Symbols): boolean {
    const ids: number[] = [];
    forEachByte(token, (byte) => ids.push(this.#byteIds[byte]));
    if (ids.includes(NONE)) return false;
    for (const id of ids) symbols.push(id);
    return true;
  }

  encode(word: Spelling, ids: number[]): void {
    const whole = this.#config.ignore_merges ? this.ids.find(word, 0, word.length) : NONE;
    if (whole !== NONE) ids.push(whole);
    else {
      this.#addSymbols(word, this.#symbols.clear());
      this.#symbols.merge(ids);
    }
  }
}
