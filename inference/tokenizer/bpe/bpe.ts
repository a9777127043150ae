// Byte-pair encoding on ids, as the Rust library does it. That of @huggingface/tokenizers works on strings, and
// handles unknown characters after merging, which gives other ids.
import { IdList } from "../id-list.ts";
import { UNIT_IDS } from "../kernel/layout.ts";
import type { Machine } from "../machine.ts";
import { forEachByte, isPairAt } from "../utf8.ts";
import { allocateMerges, findCuts, mergeSymbols } from "./merger.ts";
import { Spelling } from "./spelling.ts";
import { NONE, type SpellingMap } from "./spelling-map.ts";
import { type BpeLists, type BpeTables, requireId } from "./tables.ts";

export interface BpeConfig extends BpeLists {
  unk_token?: string | null;
  fuse_unk?: boolean;
  byte_fallback?: boolean;
  ignore_merges?: boolean;
  end_of_word_suffix?: string | null;
}

const MOST_KEPT_SYMBOLS = 1 << 16;

export const byteToken = (byte: number): string => `<0x${byte.toString(16).toUpperCase().padStart(2, "0")}>`;

export class Bpe {
  readonly ids: SpellingMap;
  /** Whether a token spells only the text that it stands for, with no prefix or suffix. */
  readonly isPlain: boolean;
  readonly takesWholeWords: boolean;
  readonly #config: BpeConfig;
  #tables: BpeTables | undefined;
  /** The id of each token that is one UTF-16 unit. All are `NONE` where a character's place changes its token. */
  readonly #unitIds = new Int32Array(0x10000).fill(NONE);
  readonly #byteIds: number[];
  readonly #unknownToken: Spelling;
  readonly #token = new Spelling();
  #symbols = new IdList();

  constructor(config: BpeConfig, tables: BpeTables) {
    this.ids = tables.ids;
    this.#config = { ...config, vocab: {}, merges: [] };
    this.#tables = tables;
    this.#byteIds = Array.from({ length: 256 }, (_, byte) => this.ids.get(byteToken(byte)) ?? NONE);
    this.#unknownToken = new Spelling().append(config.unk_token ?? "");
    this.takesWholeWords = Boolean(config.ignore_merges);
    this.isPlain = !config.continuing_subword_prefix && !config.end_of_word_suffix;
    if (!this.isPlain) return;
    const letter = new Spelling().append(" ");
    for (let unit = 0; unit < 0x10000; unit++) {
      letter.units[0] = unit;
      if (unit < 0xd800 || unit >= 0xe000) this.#unitIds[unit] = this.ids.find(letter, 0, 1);
    }
  }

  /** Hands the merges over to a machine. The function that it gives fills them in, once the machine is open. */
  allocate(machine: Machine): () => void {
    const tables = this.#tables as BpeTables;
    const fillMerges = allocateMerges(machine, tables, this.takesWholeWords);
    this.#tables = undefined;
    return () => {
      machine.copy(UNIT_IDS, this.#unitIds);
      fillMerges();
      if (this.isPlain) findCuts(machine, tables);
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
  #addSymbols(word: Spelling, symbols: IdList): void {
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
  #addBytes(token: Spelling, symbols: IdList): boolean {
    const ids: number[] = [];
    forEachByte(token, (byte) => ids.push(this.#byteIds[byte]));
    if (ids.includes(NONE)) return false;
    for (const id of ids) symbols.push(id);
    return true;
  }

  /** Adds the word's id if `ignore_merges` says to take it whole. */
  takeWhole(word: Spelling, ids: IdList): boolean {
    const whole = this.takesWholeWords ? this.ids.find(word, 0, word.length) : NONE;
    if (whole !== NONE) ids.push(whole);
    return whole !== NONE;
  }

  merge(word: Spelling, ids: IdList, machine: Machine): void {
    const symbols = this.#symbols;
    symbols.length = 0;
    this.#addSymbols(word, symbols);
    mergeSymbols(machine, symbols, ids);
    if (symbols.length > MOST_KEPT_SYMBOLS) this.#symbols = new IdList();
  }
}
