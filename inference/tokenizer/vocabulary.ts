// The parts of a tokenizer.json, ready for use.
import { Tokenizer } from "@huggingface/tokenizers";
import type { Config } from "../../sources/json.ts";
import type { AddedToken } from "./added-tokens.ts";
import { Bpe, type BpeConfig } from "./bpe/bpe.ts";
import { type SpellingMap, spellingMapOf } from "./bpe/spelling-map.ts";
import { type BpeTables, tablesOf } from "./bpe/tables.ts";
import { bytesOfSpelling } from "./byte-letters.ts";
import type { IdList } from "./id-list.ts";
import { type PostProcessor, postProcessorIn } from "./post-processor.ts";
import { type Steps, stepsOf } from "./steps.ts";
import { utf8, utf8Length } from "./utf8.ts";
import { WordEncoder, type WordModel } from "./word-encoder.ts";

interface Decoder {
  decoders?: Decoder[];
  added_tokens: AddedToken[];
  text_decoder?: unknown;
  decode(tokens: string[]): string;
}

function mendDecoder(decoder: Decoder, added: AddedToken[]): void {
  decoder.added_tokens = added;
  // Without this, byte tokens that spell U+FEFF decode to nothing.
  if (decoder.text_decoder) decoder.text_decoder = new TextDecoder("utf-8", { ignoreBOM: true });
  for (const inner of decoder.decoders ?? []) mendDecoder(inner, added);
}

type LibraryModel = NonNullable<Tokenizer["model"]>;

function wordModelOf(model: LibraryModel): WordModel {
  return {
    isPlain: false,
    takesWholeWords: false,
    takeWhole: () => false,
    merge(word, ids) {
      for (const token of model([word.text()]))
        ids.push(model.tokens_to_ids.get(token) ?? (model.unk_token_id as number));
    },
  };
}

export class Vocabulary {
  readonly added: AddedToken[];
  /** One more than the highest id. */
  readonly size: number;
  /** In UTF-16 units. */
  readonly longestToken: number;
  readonly unknownId: number | undefined;
  readonly postProcessor: PostProcessor;
  readonly normalize: (text: string) => string;
  readonly steps: Steps;
  readonly words: WordEncoder;
  readonly #ids: SpellingMap;
  /** By id, where `#ids` keeps each token's text. */
  readonly #places: number[] = [];
  readonly #addedTexts = new Map<number, string>();
  readonly #addedById: Map<number, AddedToken>;
  readonly #decoder: Decoder | null;

  /**
   * `definition` is a tokenizer.json. The added tokens in `controls` are control tokens, marked special or not.
   * `tables` stands in for the model's `vocab` and `merges`.
   */
  constructor(definition: Config, controls: readonly string[] = [], tables?: BpeTables) {
    const model = definition.model as BpeConfig | undefined;
    const bpe = model?.merges && new Bpe(model, tables ?? tablesOf(model));
    // The library would count added tokens among the model's own, and take long over merges that it won't use.
    const parts = { ...definition, added_tokens: [], ...(bpe && { model: { type: "BPE", vocab: {}, merges: [] } }) };
    const library = new Tokenizer(parts, {});
    const libraryModel = library.model as LibraryModel;
    this.#ids = bpe?.ids ?? spellingMapOf(libraryModel.tokens_to_ids);
    this.unknownId = bpe ? (model.unk_token ? bpe.ids.get(model.unk_token) : undefined) : libraryModel.unk_token_id;
    this.steps = stepsOf(definition, library);
    this.normalize = this.steps.normalize;
    this.words = new WordEncoder(bpe ?? wordModelOf(libraryModel), this.steps, this.#ids.size);
    this.postProcessor = postProcessorIn(definition);

    this.added = ((definition.added_tokens ?? []) as AddedToken[]).map((token) => ({
      ...token,
      control: token.special || controls.includes(token.content),
    }));
    this.#addedById = new Map(this.added.map((token) => [token.id, token]));
    let longest = 1;
    this.#ids.forEach((id, place, length) => {
      this.#places[id] = place;
      longest = Math.max(longest, length);
    });
    for (const { content, id, normalized } of this.added) {
      const text = normalized ? this.normalize(content) : content;
      this.#addedTexts.set(id, text);
      longest = Math.max(longest, text.length);
    }
    this.longestToken = longest;
    this.size = this.added.reduce((size, { id }) => Math.max(size, id + 1), this.#places.length);
    this.#decoder = library.decoder as Decoder | null;
    if (this.#decoder) mendDecoder(this.#decoder, this.added);
  }

  /** Makes one of the model's own tokens an added token. An `Encoder` knows only those added before it was made. */
  add(token: AddedToken): void {
    this.added.push(token);
    this.#addedById.set(token.id, token);
  }

  idOf(token: string | undefined): number | undefined {
    if (token === undefined) return undefined;
    return this.added.find(({ content }) => content === token)?.id ?? this.#ids.get(token);
  }

  /** A token as the vocabulary spells it. Undefined for an id that it lacks. */
  tokenOf(id: number): string | undefined {
    const place = this.#places[id];
    return this.#addedTexts.get(id) ?? (place === undefined ? undefined : this.#ids.keyAt(place));
  }

  /** Adds the ids of normalized text that has no added token. `first` says that it starts the whole prompt. */
  appendIds(text: string, first: boolean, ids: IdList): void {
    this.words.appendIds(text, first, ids);
  }

  /** How many of a word's UTF-8 bytes a token stands for. */
  widthOf(id: number): number {
    const token = this.tokenOf(id) ?? "";
    if (this.steps.byteLevel) return token.length;
    return id === this.unknownId || /^<0x..>$/.test(token) ? 1 : utf8Length(token);
  }

  /** The UTF-8 bytes that a token adds in the middle of a text. An id that the vocabulary lacks adds none. */
  bytesOf(id: number): Uint8Array {
    return this.#addedById.has(id) ? utf8(this.tokenOf(id) ?? "") : this.spelledBytesOf(id);
  }

  /** The UTF-8 bytes that a token stands for when the model has made it. */
  spelledBytesOf(id: number): Uint8Array {
    const token = this.tokenOf(id) ?? "";
    if (this.steps.byteLevel) return bytesOfSpelling(token);
    const byte = /^<0x([0-9A-F]{2})>$/.exec(token)?.[1];
    return byte ? Uint8Array.of(Number.parseInt(byte, 16)) : utf8(token.replaceAll("▁", " "));
  }

  /** Leaves out ids that the vocabulary lacks: a model's output is often padded beyond it. */
  decode(ids: readonly number[], skipSpecialTokens: boolean): string {
    const kept = skipSpecialTokens ? ids.filter((id) => !this.#addedById.get(id)?.special) : ids;
    const tokens = kept.map((id) => this.tokenOf(id)).filter((token) => token !== undefined);
    return this.#decoder ? this.#decoder.decode(tokens) : tokens.join(" ");
  }
}
