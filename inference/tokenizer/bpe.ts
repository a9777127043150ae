// Byte-pair encoding on ids, as the Rust library does it. That of @huggingface/tokenizers works on strings, and
// handles unknown characters after merging, which gives other ids.

export interface BpeConfig {
  vocab: Record<string, number>;
  merges: (string | [string, string])[];
  unk_token?: string | null;
  fuse_unk?: boolean;
  byte_fallback?: boolean;
  ignore_merges?: boolean;
  continuing_subword_prefix?: string | null;
  end_of_word_suffix?: string | null;
}

const SPACE = "▁";
/** A candidate merge is one number, `rank * PLACES + place`, so that the lowest rank and then the leftmost is least. */
const PLACES = 2 ** 30;
const GONE = -1;

export const byteToken = (byte: number): string => `<0x${byte.toString(16).toUpperCase().padStart(2, "0")}>`;

function push(heap: number[], value: number): void {
  let index = heap.length;
  for (; index > 0 && heap[(index - 1) >> 1] > value; index = (index - 1) >> 1) heap[index] = heap[(index - 1) >> 1];
  heap[index] = value;
}

function popLeast(heap: number[]): number {
  const least = heap[0];
  const value = heap.pop() as number;
  let index = 0;
  for (let child = 1; child < heap.length; child = 2 * index + 1) {
    if (child + 1 < heap.length && heap[child + 1] < heap[child]) child++;
    if (heap[child] >= value) break;
    heap[index] = heap[child];
    index = child;
  }
  if (heap.length) heap[index] = value;
  return least;
}

export class Bpe {
  readonly ids = new Map<string, number>();
  readonly #config: BpeConfig;
  /** The rank of each merge, by its left id and then its right. */
  readonly #ranks: (Map<number, number> | undefined)[];
  readonly #merged: number[] = [];
  /** The tokens that some merge joins to a following space. */
  readonly #beforeSpace = new Set<string>();

  constructor(config: BpeConfig) {
    this.#config = { ...config, vocab: {}, merges: [] };
    for (const token in config.vocab) this.ids.set(token, config.vocab[token]);
    this.#ranks = Array.from({ length: this.ids.size });
    for (const merge of config.merges) {
      const [left, right] = typeof merge === "string" ? merge.split(" ") : merge;
      const leftId = this.#idOf(left);
      this.#ranks[leftId] ??= new Map();
      this.#ranks[leftId].set(this.#idOf(right), this.#merged.length);
      this.#merged.push(this.#idOf(left + right.slice(config.continuing_subword_prefix?.length)));
      if (right.startsWith(SPACE)) this.#beforeSpace.add(left);
    }
  }

  #idOf(token: string): number {
    const id = this.ids.get(token);
    if (id === undefined) throw new Error(`The token ${JSON.stringify(token)} is not in the vocabulary`);
    return id;
  }

  /**
   * A SentencePiece-style vocabulary takes a whole section as one word. This matches shorter pieces that give the same
   * ids: it cuts before each space that no merge joins to the character before it.
   */
  piecePattern(): RegExp | undefined {
    const { unk_token, ignore_merges, continuing_subword_prefix, end_of_word_suffix } = this.#config;
    if (!this.ids.has(SPACE) || !unk_token || ignore_merges || continuing_subword_prefix || end_of_word_suffix) return;
    const lefts = [...this.#beforeSpace];
    // These stand for other characters than they spell.
    if (lefts.some((left) => left.endsWith(unk_token) || /<0x..>$/.test(left))) return;
    const joiners = new Set(lefts.map((left) => `\\u{${[...left].at(-1)?.codePointAt(0)?.toString(16)}}`));
    return new RegExp(`[^][^${SPACE}]*(?:(?<=[${[...joiners].join("")}])${SPACE}[^${SPACE}]*)*`, "gu");
  }

  #symbolsOf(word: string): number[] {
    const { unk_token, fuse_unk, byte_fallback, continuing_subword_prefix, end_of_word_suffix } = this.#config;
    const symbols: number[] = [];
    let unknown = false;
    let offset = 0;
    for (let character of word) {
      const inner = offset > 0;
      offset += character.length;
      if (inner && continuing_subword_prefix) character = continuing_subword_prefix + character;
      if (offset === word.length && end_of_word_suffix) character += end_of_word_suffix;
      const id = this.ids.get(character);
      if (id !== undefined) {
        if (unknown) symbols.push(this.#idOf(unk_token as string));
        unknown = false;
        symbols.push(id);
        continue;
      }
      const bytes = byte_fallback && Array.from(Buffer.from(character), (byte) => this.ids.get(byteToken(byte)));
      if (bytes && !bytes.includes(undefined)) symbols.push(...(bytes as number[]));
      else if (unk_token) {
        if (unknown && !fuse_unk) symbols.push(this.#idOf(unk_token));
        unknown = true;
      }
    }
    if (unknown) symbols.push(this.#idOf(unk_token as string));
    return symbols;
  }

  encode(word: string): number[] {
    const whole = this.#config.ignore_merges ? this.ids.get(word) : undefined;
    if (whole !== undefined) return [whole];
    const symbols = this.#symbolsOf(word);
    const next = symbols.map((_, place) => place + 1);
    const previous = symbols.map((_, place) => place - 1);
    const heap: number[] = [];
    const rankAt = (place: number): number | undefined =>
      place < 0 || symbols[place] === GONE || next[place] >= symbols.length
        ? undefined
        : this.#ranks[symbols[place]]?.get(symbols[next[place]]);
    const offer = (place: number): void => {
      const rank = rankAt(place);
      if (rank !== undefined) push(heap, rank * PLACES + place);
    };
    for (let place = 0; place < symbols.length; place++) offer(place);
    while (heap.length) {
      const candidate = popLeast(heap);
      const rank = Math.floor(candidate / PLACES);
      const place = (candidate - rank * PLACES) | 0;
      const current = rankAt(place);
      if (current === undefined || this.#merged[current] !== this.#merged[rank]) continue;
      symbols[place] = this.#merged[rank];
      symbols[next[place]] = GONE;
      next[place] = next[next[place]];
      if (next[place] < symbols.length) previous[next[place]] = place;
      offer(previous[place]);
      offer(place);
    }
    return symbols.filter((id) => id !== GONE);
  }
}
