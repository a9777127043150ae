import type { Block } from "./prefix-cache.ts";

/** A prompt and its reply so far. */
export class Sequence {
  readonly tokens: number[];
  /** The cache's blocks that it holds, in order. None while it waits. */
  blocks: Block[] = [];
  /** How many of its tokens have their keys and values in those blocks. */
  computed = 0;
  /** Whether those are the keys and values of a sequence past the store's `shortLength`. */
  isLong = false;
  /** How many of the prompt's tokens were found in the cache when it first ran. */
  cachedTokens: number | undefined;

  constructor(prompt: readonly number[]) {
    this.tokens = [...prompt];
  }

  /** The tokens to compute before the next one can be picked. */
  get remaining(): number {
    return this.tokens.length - this.computed;
  }
}

/** How many tokens of `part` equal those of `whole` from `start` on, up to `end`. */
export function commonLength(part: readonly number[], whole: readonly number[], start: number, end: number): number {
  let length = 0;
  while (start + length < end && length < part.length && part[length] === whole[start + length]) length++;
  return length;
}
