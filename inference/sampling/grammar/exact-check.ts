// Masks come from a grammar without counts of characters. This holds each picked token to the grammar with them.
import type { GrammarMatcher } from "@mlc-ai/web-xgrammar";
import type { Allowed } from "./xgrammar.ts";

/** Follows one reply through its exact grammar, whose vocabulary is the 256 bytes and then an end. */
export class ExactCheck {
  static readonly END = 256;
  readonly #matcher: GrammarMatcher;
  readonly #tokens: readonly Uint8Array[];
  readonly #endTokens: readonly number[];
  /** Since a token was last taken. */
  #refusals = 0;

  constructor(matcher: GrammarMatcher, tokens: readonly Uint8Array[], endTokens: readonly number[]) {
    this.#matcher = matcher;
    this.#tokens = tokens;
    this.#endTokens = endTokens;
  }

  /** Moves past the token if it fits. If not, bans it from `allowed`, with others that can't fit either. */
  take(token: number, allowed: Allowed): boolean {
    const spelling = this.#spellingOf(token);
    let fitting = 0;
    while (fitting < spelling.length && this.#matcher.acceptToken(spelling[fitting])) fitting++;
    if (fitting === spelling.length) {
      this.#refusals = 0;
      return true;
    }
    if (fitting) this.#matcher.rollBack(fitting);
    const ids: number[] = [];
    for (let id = 0; id < this.#tokens.length; id++) if (allowed[id >> 5] & (1 << id)) ids.push(id);
    // To try every token whole takes as long as many steps, so the search deepens only as refusals mount.
    const depth = Math.sqrt(++this.#refusals);
    this.#banMisfits(allowed, ids, 0, Number.isInteger(depth) ? depth : 0, spelling);
    return false;
  }

  dispose(): void {
    this.#matcher.dispose();
  }

  #spellingOf(token: number): ArrayLike<number> {
    return this.#endTokens.includes(token) ? [ExactCheck.END] : this.#tokens[token];
  }

  /** `ids` share their first `place` bytes, which the matcher has taken. All are tried to `depth`, and along `refused`. */
  #banMisfits(allowed: Allowed, ids: number[], place: number, depth: number, refused: ArrayLike<number>): void {
    const groups: number[][] = [];
    for (const id of ids) {
      const byte = this.#spellingOf(id)[place];
      if (byte === undefined || (place >= depth && byte !== refused[place])) continue;
      groups[byte] ??= [];
      groups[byte].push(id);
    }
    groups.forEach((group, byte) => {
      if (this.#matcher.acceptToken(byte)) {
        this.#banMisfits(allowed, group, place + 1, depth, byte === refused[place] ? refused : []);
        this.#matcher.rollBack(1);
      } else for (const id of group) allowed[id >> 5] &= ~(1 << id);
    });
  }
}
