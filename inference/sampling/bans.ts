// The tokens that a model's config or `minNewTokens` rules out, as transformers' logits processors do.

export interface BannedTokens {
  /** The last token of each can't follow the ones before it. A suppressed token is a word of one. */
  words: number[][];
  /** These can't start a reply. */
  first: number[];
}

export interface BanningJob {
  prompt: number[];
  endTokens: number[];
  /** No end token comes before the reply has this many tokens. */
  minNewTokens?: number;
  banned?: BannedTokens;
}

const BANNED = Number.NEGATIVE_INFINITY;

/** What may not come next in one reply. */
export class Bans {
  readonly #job: BanningJob;
  readonly #tokens: number[];

  constructor(job: BanningJob) {
    this.#job = job;
    this.#tokens = [...job.prompt];
  }

  static of(job: BanningJob): Bans | undefined {
    return job.minNewTokens || job.banned ? new Bans(job) : undefined;
  }

  get next(): number[] {
    const { prompt, endTokens, minNewTokens = 0, banned: { words = [], first = [] } = {} } = this.#job;
    const tokens = this.#tokens;
    const written = tokens.length - prompt.length;
    const isBegun = (word: number[]): boolean =>
      word.every(
        (token, index) => index === word.length - 1 || token === tokens[tokens.length - word.length + 1 + index],
      );
    return [
      ...words.filter(isBegun).map((word) => word[word.length - 1]),
      ...(written === 0 ? first : []),
      ...(written < minNewTokens ? endTokens : []),
    ];
  }

  /** Where a grammar has left only banned tokens, such as the end after a whole JSON value, the grammar wins. */
  applyTo(scores: Float32Array): void {
    const before = this.next.map((token) => [token, scores[token]]);
    for (const [token] of before) scores[token] = BANNED;
    if (scores.every((score) => score === BANNED)) for (const [token, score] of before) scores[token] = score;
  }

  accept(token: number): void {
    this.#tokens.push(token);
  }
}
