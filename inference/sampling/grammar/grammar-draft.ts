// Fits a draft to a grammar: what the grammar refuses is cut off, and the text that it forces is added.
import type { GrammarMatcher } from "@mlc-ai/web-xgrammar";
import { utf8 } from "../../tokenizer/utf8.ts";
import type { TokenTrie } from "./token-trie.ts";

export interface DraftRequest {
  /** The reply's newest token, which the grammar hasn't been given yet. */
  token: number;
  /** What a lookup expects after it. None is an end token. */
  found: number[];
  most: number;
}

export interface GrammarDraft {
  tokens: number[];
  /** For each token, whether all its text is forced. */
  forced: boolean[];
}

/** Leaves the matcher where it was. */
export function draftOf(matcher: GrammarMatcher, trie: TokenTrie, { token, found, most }: DraftRequest): GrammarDraft {
  const draft: GrammarDraft = { tokens: [], forced: [] };
  if (!matcher.acceptToken(token)) return draft;
  const takes = (choice: number | undefined): boolean =>
    choice !== undefined && trie.spellingOf(choice).length > 0 && matcher.acceptToken(choice);
  let expected = found;
  while (draft.tokens.length < most) {
    const forced = trie.longestIn(utf8(matcher.findJumpForwardString()));
    // The lookup's token comes first, since it is spelled as the model has seen it, and may reach past the forced text.
    const next = [expected[0], forced].find(takes);
    if (next === undefined) break;
    expected = next === expected[0] ? expected.slice(1) : [];
    draft.tokens.push(next);
    draft.forced.push(next === forced);
  }
  matcher.rollBack(draft.tokens.length + 1);
  return draft;
}
