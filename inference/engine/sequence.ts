import type { Guess } from "./drafter.ts";
import type { Block } from "./prefix-cache.ts";
import type { SequenceImages } from "./sequence-images.ts";

/** What the cache knows a token by: its id, or the hash of the image that it is a part of. */
export type TokenKey = number | string;

/** What a template adds after the last turn, to start a reply, is seldom longer than the first and never than the second. */
const USUAL_OPENING = 16;
const LONGEST_OPENING = 32;

/** A prompt and its reply so far. */
export class Sequence {
  readonly tokens: number[];
  /** The cache's blocks that it holds, in order. None while it waits. */
  blocks: Block[] = [];
  /** How many of its tokens have their keys and values in those blocks. */
  computed = 0;
  /** What may follow its tokens. */
  guesses: Guess[] = [];
  /** The guesses that its last step took. Their keys and values follow the computed ones, for as long as it has its blocks. */
  draft: number[] = [];
  /** Whether its blocks have the keys and values of a sequence past the store's `shortLength`. */
  isLong = false;
  /** How many of the prompt's tokens were found in the cache when it first ran. */
  cachedTokens: number | undefined;
  /** Its recurrent state while it runs, and the lengths at which a step must end for that state to be kept. */
  state = 0;
  readonly stops = new Set<number>();
  /** Where the prompt's last turn ends. The chat's next prompt may rewrite what follows, such as an opened thought. */
  readonly turnEnd: number;
  /** The lengths that a later prompt is likeliest to share: without the last message, with it, all, and all images. */
  readonly landmarks: number[];
  /** It shares a prefix only with sequences that have the same. */
  readonly salt: string;
  readonly images: SequenceImages | undefined;
  readonly #keys: TokenKey[] | undefined;

  constructor(prompt: readonly number[], endTokens: readonly number[] = [], salt = "", images?: SequenceImages) {
    this.salt = salt;
    this.tokens = [...prompt];
    this.images = images;
    this.#keys = images?.keysOf(prompt);
    const endBefore = (limit: number): number =>
      prompt.findLastIndex((token, index) => index + 1 < limit && endTokens.includes(token)) + 1;
    const lastEnd = endBefore(prompt.length);
    const isMarked = lastEnd > 0 && prompt.length - lastEnd <= LONGEST_OPENING;
    this.turnEnd = isMarked ? lastEnd : prompt.length - USUAL_OPENING;
    this.landmarks = [endBefore(this.turnEnd), this.turnEnd, prompt.length - 1, ...(images ? [images.end] : [])];
  }

  get keys(): readonly TokenKey[] {
    this.#keys?.push(...this.tokens.slice(this.#keys.length));
    return this.#keys ?? this.tokens;
  }

  /** The most tokens that its next step may take. */
  get stride(): number {
    const ahead = [...this.stops].filter((length) => length > this.computed);
    return Math.min(this.tokens.length, ...ahead) - this.computed;
  }

  /** The tokens to compute before the next one can be picked. */
  get remaining(): number {
    return this.tokens.length - this.computed;
  }
}
