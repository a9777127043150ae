// A GGUF file's tokens, with their merges or their scores, in the form that encoding reads.
import { Spelling } from "../bpe/spelling.ts";
import { NONE } from "../bpe/spelling-map.ts";
import { BpeTables } from "../bpe/tables.ts";

class TokenTables extends BpeTables {
  readonly spelling = new Spelling();

  constructor(tokens: readonly string[]) {
    super();
    for (const [id, token] of tokens.entries()) this.ids.set(this.spelling.clear().append(token), id);
  }
}

export function mergedTables(tokens: readonly string[], merges: readonly string[]): BpeTables {
  const tables = new TokenTables(tokens);
  // Of two ranks for a pair, llama.cpp keeps the first.
  for (const merge of new Set(merges)) {
    const split = merge.indexOf(" ", 1);
    tables.addMerge(
      tables.spelling
        .clear()
        .append(merge.slice(0, split))
        .append(merge.slice(split + 1)),
      split,
    );
  }
  return tables;
}

/** SentencePiece joins any two tokens that spell a third: the best scored first, and of equals the leftmost. */
export class ScoredTables extends TokenTables {
  constructor(tokens: readonly string[], scores: readonly number[]) {
    super(tokens);
    const rankOf = new Map(Array.from(Float64Array.from(scores).sort().reverse(), (score, rank) => [score, rank]));
    // Tokens of one score share a rank.
    this.ranks = Int32Array.from(tokens, (_, id) => rankOf.get(scores[id]) ?? 0);
    for (const token of tokens) {
      const pair = this.spelling.clear().append(token);
      for (let split = 1; split < pair.length; split++) {
        const joins = this.ids.find(pair, 0, split) !== NONE && this.ids.find(pair, split, pair.length) !== NONE;
        if (joins) this.addMerge(pair, split);
      }
    }
  }
}
