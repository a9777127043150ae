// transformers' AutoTokenizer rebuilds some tokenizers, and then gives other ids than the model's tokenizer.json does.
import type { PromptTokenizer } from "../../inference/tokenizer/chat-tokenizer.ts";
import type { Counts } from "../counts.ts";

/** Comparing a text takes as long as tokenizing it, so each thread compares only its first ones. */
const MOST = { texts: 1000, characters: 2e6 };

export class AutoIdsCheck {
  private readonly left = { ...MOST };

  constructor(private auto?: PromptTokenizer) {}

  compare(text: string, ids: number[], counts: Counts): void {
    const theirs = this.auto?.encoder.encode(text);
    if (!theirs) return;
    counts.comparedIds = 1;
    if (theirs.length !== ids.length || theirs.some((id, at) => id !== ids[at])) counts.otherAutoIds = 1;
    this.left.characters -= text.length;
    if (--this.left.texts <= 0 || this.left.characters <= 0) this.auto = undefined;
  }
}
