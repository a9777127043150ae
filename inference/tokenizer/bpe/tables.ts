// A BPE model's `vocab` and `merges`, in the form that encoding reads.
import { Spelling } from "./spelling.ts";
import { NONE, SpellingMap } from "./spelling-map.ts";

export const SPACE = "▁";
export const SPACE_UNIT: number = SPACE.charCodeAt(0);

export interface BpeLists {
  vocab: Record<string, number>;
  merges: (string | [string, string])[];
  continuing_subword_prefix?: string | null;
}

export function requireId(ids: SpellingMap, spelling: Spelling, start: number, end: number): number {
  const id = ids.find(spelling, start, end);
  if (id === NONE) throw new Error(`The token ${JSON.stringify(spelling.text(start, end))} is not in the vocabulary`);
  return id;
}

/** Takes all the tokens, and then the merges in order of rank. */
export class BpeTables {
  readonly ids = new SpellingMap();
  /** By id. If there are any, a merge has the rank of the token that it makes. */
  ranks: Int32Array | undefined;
  /** By rank, three ids: the left, the right, and the token that they make. */
  #merges = new Int32Array(3 * 1024);
  #count = 0;

  /** `pair` spells the left token up to `split`, and then the right. The merged token drops the right's prefix. */
  addMerge(pair: Spelling, split: number, prefixLength = 0): void {
    const { ids } = this;
    const at = 3 * this.#count++;
    if (at === this.#merges.length) {
      const merges = new Int32Array(2 * at);
      merges.set(this.#merges);
      this.#merges = merges;
    }
    this.#merges[at] = requireId(ids, pair, 0, split);
    this.#merges[at + 1] = requireId(ids, pair, split, pair.length);
    if (prefixLength) pair.units.copyWithin(split, split + prefixLength, pair.length);
    this.#merges[at + 2] = requireId(ids, pair, 0, Math.max(split, pair.length - prefixLength));
  }

  get triples(): Int32Array {
    return this.#merges.subarray(0, 3 * this.#count);
  }
}

export function tablesOf({ vocab, merges, continuing_subword_prefix: prefix }: BpeLists): BpeTables {
  const tables = new BpeTables();
  const spelling = new Spelling();
  for (const token in vocab) tables.ids.set(spelling.clear().append(token), vocab[token]);
  for (const merge of merges) {
    const [left, right] = typeof merge === "string" ? merge.split(" ") : merge;
    tables.addMerge(spelling.clear().append(left).append(right), left.length, prefix?.length);
  }
  return tables;
}
