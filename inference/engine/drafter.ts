// Guesses how a reply goes on, from where its last tokens stood earlier in the prompt or the reply.

/** A token that may come next, and the chance that it does if all guesses before it have. */
export interface Guess {
  token: number;
  chance: number;
}

/** By the fewest tokens that match, how often the token after an earlier place comes again, before a reply has shown its own rate. */
const USUAL_RATES: [matched: number, rate: number][] = [
  [20, 0.96],
  [10, 0.9],
  [6, 0.8],
  [4, 0.65],
  [3, 0.45],
  [2, 0.3],
  [1, 0.15],
];
const LONGEST_MATCH = USUAL_RATES[0][0];
/** A model may spell forced text with other tokens than the longest that fit. */
const USUAL_FORCED_RATE = 0.8;

/** How often one kind of guess has been right of late. */
class HitRate {
  /** The usual rate counts for this many guesses. */
  static readonly #USUAL_WEIGHT = 6;
  static readonly #FADING = 0.98;
  readonly #usual: number;
  #hits = 0;
  #tries = 0;

  constructor(usual: number) {
    this.#usual = usual;
  }

  get value(): number {
    return (this.#hits + this.#usual * HitRate.#USUAL_WEIGHT) / (this.#tries + HitRate.#USUAL_WEIGHT);
  }

  record(isHit: boolean): void {
    this.#hits = this.#hits * HitRate.#FADING + Number(isHit);
    this.#tries = this.#tries * HitRate.#FADING + 1;
  }
}

/** Follows one reply. It learns from every guess, also those that no step verified, so learning costs no step anything. */
export class Drafter {
  readonly #tokens: number[];
  readonly #endTokens: readonly number[];
  readonly #rates = USUAL_RATES.map(([, rate]) => new HitRate(rate));
  readonly #forcedRate = new HitRate(USUAL_FORCED_RATE);
  /** The `matched` tokens before `source` are the same as the last ones. */
  #source = 0;
  #matched = 0;
  /** What is left of the last guesses, for as long as the reply has followed them. */
  #expected: { token: number; isForced: boolean }[] = [];

  constructor(prompt: readonly number[], endTokens: readonly number[]) {
    this.#tokens = [...prompt];
    this.#endTokens = endTokens;
  }

  accept(token: number): void {
    const expected = this.#expected.shift();
    if (expected?.isForced) this.#forcedRate.record(expected.token === token);
    if (expected?.token !== token) this.#expected = [];
    const isHit = this.#tokens[this.#source] === token;
    if (this.#matched) this.#rateAt(this.#matched).record(isHit);
    this.#tokens.push(token);
    // A long copy stays with its source, though its last tokens may stand in other places too.
    if (isHit && this.#matched >= LONGEST_MATCH) this.#source++;
    else this.#findSource();
  }

  /** Up to `most` tokens that followed the match. An end token is left out, since nothing is computed after one. */
  lookUp(most: number): number[] {
    const found: number[] = [];
    for (let at = this.#source; this.#matched && found.length < most; at++) {
      // A repeat that runs into the present goes on repeating.
      const token = this.#tokens[at] ?? found[at - this.#tokens.length];
      if (this.#endTokens.includes(token)) break;
      found.push(token);
    }
    return found;
  }

  /** Gives chances to tokens that were looked up, or forced by a grammar. */
  weigh(tokens: readonly number[], forced: readonly boolean[] = []): Guess[] {
    this.#expected = tokens.map((token, index) => ({ token, isForced: forced[index] === true }));
    return this.#expected.map(({ token, isForced }, index) => ({
      token,
      chance: (isForced ? this.#forcedRate : this.#rateAt(this.#matched + index)).value,
    }));
  }

  #rateAt(matched: number): HitRate {
    return this.#rates[USUAL_RATES.findIndex(([fewest]) => matched >= fewest)];
  }

  /** Takes the longest match, and of equals the latest. One pass costs far less than attention over the same tokens. */
  #findSource(): void {
    const tokens = this.#tokens;
    const last = tokens.length - 1;
    this.#matched = 0;
    for (let end = last - 1; end >= 0 && this.#matched < LONGEST_MATCH; end--) {
      let length = 0;
      while (length < LONGEST_MATCH && length <= end && tokens[end - length] === tokens[last - length]) length++;
      if (length <= this.#matched) continue;
      this.#matched = length;
      this.#source = end + 1;
    }
  }
}
