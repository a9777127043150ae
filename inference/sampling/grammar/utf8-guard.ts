// XGrammar takes overlong forms and surrogates for one character. They decode to several, which may pass a maxLength.
import type { TokenTrie } from "./token-trie.ts";
import type { Allowed } from "./xgrammar.ts";

/** The first bytes after which not every continuation byte may come, and the range that may. */
const SECOND_BYTES = new Map<number | undefined, [least: number, most: number]>([
  [0xe0, [0xa0, 0xbf]],
  [0xed, [0x80, 0x9f]],
  [0xf0, [0x90, 0xbf]],
  [0xf4, [0x80, 0x8f]],
]);

/** Bans the tokens that would go on from `token` to such a form, unless the text there is free to hold any byte. */
export function banMalformed(allowed: Allowed, trie: TokenTrie, token: number): void {
  const range = SECOND_BYTES.get(trie.spellingOf(token).at(-1));
  if (!range) return;
  const [least, most] = range;
  const branches = [...trie.branches];
  if (branches.some(([byte, branch]) => byte < 0x80 && branch.hasAnyIn(allowed))) return;
  for (const [byte, branch] of branches) if (byte < least || byte > most) branch.banFrom(allowed);
}
