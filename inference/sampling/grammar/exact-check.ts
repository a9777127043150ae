// Masks come from a grammar that counts neither characters nor keys. This holds each picked token to one that does.
import type { Recognizer } from "./recognizer.ts";
import type { TokenTrie } from "./token-trie.ts";
import type { Allowed } from "./xgrammar.ts";

/** Follows one reply through its exact grammar. */
export class ExactCheck {
  readonly #matcher: Recognizer;
  readonly #trie: TokenTrie;
  /** Since a token was last taken. */
  #refusals = 0;

  constructor(matcher: Recognizer, trie: TokenTrie) {
    this.#matcher = matcher;
    this.#trie = trie;
  }

  /** Moves past the token if it fits. If not, bans it from `allowed`, with others that can't fit either. */
  take(token: number, allowed: Allowed): boolean {
    const spelling = this.#trie.spellingOf(token);
    let fitting = 0;
    while (fitting < spelling.length && this.#matcher.accept(spelling[fitting])) fitting++;
    if (fitting === spelling.length) {
      this.#refusals = 0;
      this.#matcher.settle();
      return true;
    }
    if (fitting) this.#matcher.rollBack(fitting);
    // To try every token whole takes as long as many steps, so the search deepens only as refusals mount.
    const depth = Math.sqrt(++this.#refusals);
    this.#banMisfits(allowed, this.#trie, Number.isInteger(depth) ? depth : 0, spelling);
    return false;
  }

  /** The matcher has taken the bytes that lead to `node`. All ways on are tried for `depth` bytes, and `refused` whole. */
  #banMisfits(allowed: Allowed, node: TokenTrie, depth: number, refused: number[]): void {
    for (const [byte, branch] of node.branches) {
      const isRefused = byte === refused[0];
      if ((depth <= 0 && !isRefused) || !branch.hasAnyIn(allowed)) continue;
      if (this.#matcher.accept(byte)) {
        if (depth > 1 || isRefused) this.#banMisfits(allowed, branch, depth - 1, isRefused ? refused.slice(1) : []);
        this.#matcher.rollBack(1);
      } else branch.banFrom(allowed);
    }
  }
}
