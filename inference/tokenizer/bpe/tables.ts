// A BPE model's `vocab` and `merges`, in the form that encoding reads.
import { Spelling } from "./spelling.ts";
import { NONE, SpellingMap } from "./spelling-map.ts";

export const SPACE = "▁";
const SPACE_UNIT = SPACE.charCodeAt(0);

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
  /** The tokens that some merge joins to a following space. */
  readonly beforeSpace = new Set<string>();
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
    if (split < pair.length && pair.units[split] === SPACE_UNIT) this.beforeSpace.add(pair.text(0, split));
    if (prefixLength) pair.units.copyWithin(split, split + prefixLength, pair.length);
    this.#merges[at + 2] = requireId(ids, pair, 0, Math.max(split, pair.length - prefixLength));
  }

  indexMerges(): Merges {
    return new Merges(this.#merges.subarray(0, 3 * this.#count));
  }
}

export class Merges {
  /** By rank, the id of the token that a merge makes. */
  readonly results: Int32Array;
  /** Open addressing. A slot is three numbers: the left id, the right id, and one more than the rank. */
  readonly #slots: Int32Array;
  readonly #shift: number;

  constructor(triples: Int32Array) {
    this.results = new Int32Array(triples.length / 3);
    this.#shift = Math.clz32(2 * this.results.length + 1);
    this.#slots = new Int32Array(3 << (32 - this.#shift));
    for (let rank = 0; rank < this.results.length; rank++) {
      const left = triples[3 * rank];
      const right = triples[3 * rank + 1];
      const slot = this.#slotOf(left, right);
      this.#slots[slot] = left;
      this.#slots[slot + 1] = right;
      this.#slots[slot + 2] = rank + 1;
      this.results[rank] = triples[3 * rank + 2];
    }
  }

  #slotOf(left: number, right: number): number {
    const slots = this.#slots;
    let slot = 3 * (Math.imul(Math.imul(left, 0x85ebca6b) ^ right, 0x9e3779b1) >>> this.#shift);
    while (slots[slot + 2] && (slots[slot] !== left || slots[slot + 1] !== right)) {
      slot = slot + 3 === slots.length ? 0 : slot + 3;
    }
    return slot;
  }

  /** `NONE` if no merge joins the two. */
  rankOf(left: number, right: number): number {
    return this.#slots[this.#slotOf(left, right) + 2] + NONE;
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
